#include "parser/msprof/decode/segments.h"

#include <algorithm>

#include <fmt/core.h>

#include "parser/msprof/decode/side_files.h"

namespace opblame::parser::msprof {
namespace {

bool IsCutShort(const Slice& slice, Problems& problems) {
  const std::optional<uint64_t> closed_size = slice.done ? SizeWhenClosed(*slice.done) : 0;
  if (closed_size.value_or(0) <= slice.file.size()) return false;
  if (slice.file.size() == 0) {
    problems.Add("missing_slice", {slice.file.name()},
                 "the slice is missing or empty, but was written; copy the capture again");
    return true;
  }
  problems.Add("short_slice", {slice.file.name(), slice.file.size()},
               fmt::format("the slice ends here, but had {} bytes when it was closed; "
                           "copy the capture again",
                           *closed_size));
  return true;
}

}  // namespace

Segment::Segment(std::span<const Slice> slices) : slices_(slices), starts_({0}) {
  for (const Slice& slice : slices) starts_.push_back(starts_.back() + slice.file.size());
}

size_t Segment::SliceAt(uint64_t offset) const {
  return std::upper_bound(starts_.begin(), starts_.end() - 1, offset) - starts_.begin() - 1;
}

absl::Status Segment::Read(uint64_t offset, std::span<char> buffer) const {
  for (size_t i = SliceAt(offset); !buffer.empty(); ++i) {
    const absl::StatusOr<size_t> count = slices_[i].file.Read(offset - starts_[i], buffer);
    if (!count.ok()) return count.status();
    offset += *count;
    buffer = buffer.subspan(*count);
  }
  return absl::OkStatus();
}

Place Segment::PlaceOf(uint64_t offset) const {
  const size_t i = SliceAt(offset);
  return {slices_[i].file.name(), offset - starts_[i]};
}

std::vector<Segment> SplitIntoSegments(std::span<const Slice> slices, Problems& problems) {
  std::vector<Segment> segments;
  size_t first = 0;
  for (size_t i = 0; i < slices.size(); ++i) {
    const Slice& slice = slices[i];
    const bool in_series = i > 0 && slices[i - 1].series == slice.series;
    if (const uint64_t expected = in_series ? slices[i - 1].number + 1 : 0;
        slice.number > expected) {
      problems.Add("missing_slice", {slice.file.name()},
                   in_series ? "slices before this one are missing; copy the capture again"
                             : "the slices before this one are missing; the profiler deletes the "
                               "oldest when it reaches its storage limit",
                   slice.number - expected);
    }
    const bool goes_on = i + 1 < slices.size() && slices[i + 1].series == slice.series &&
                         slices[i + 1].number == slice.number + 1;
    if (IsCutShort(slice, problems) || !goes_on) {
      segments.emplace_back(slices.subspan(first, i + 1 - first));
      first = i + 1;
    }
  }
  return segments;
}

uint64_t TotalSize(std::span<const Slice> slices) {
  uint64_t size = 0;
  for (const Slice& slice : slices) size += slice.file.size();
  return size;
}

}  // namespace opblame::parser::msprof
