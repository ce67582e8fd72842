// Finds the fixed-size records in a family's slices, stepping over damage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "parser/io/problems.h"
#include "parser/msprof/decode/bytes.h"
#include "parser/msprof/decode/segments.h"
#include "parser/msprof/layout.h"

namespace opblame::parser::msprof {

// How to know a record when one sees it.
struct Framing {
  size_t size;
  // A record has `magic` in the `magic_mask` bits of the 16-bit word at `magic_offset`.
  size_t magic_offset;
  uint16_t magic_mask;
  uint16_t magic;
  // A stricter test, for finding the boundaries again: payloads can hold the magic too.
  bool (*looks_typical)(Bytes record);
  // Nothing promises the magic. It is relied on only if the first records have it.
  bool magic_is_optional = false;
};

// Streams through a small buffer. Damage costs only the records that it touches: each is counted
// as a problem, and reading goes on at the next boundary, wherever that is.
class RecordReader {
 public:
  RecordReader(std::span<const Slice> slices, const Framing& framing, Problems& problems);

  // Calls `visit(Bytes)` for each record. Fails only if a file cannot be read.
  template <typename Visit>
  absl::Status ForEach(Visit visit) {
    for (std::string_view run = NextRun(); !run.empty(); run = NextRun()) {
      for (size_t at = 0; at < run.size(); at += framing_.size) {
        current_ = run.data() + at;
        visit(Bytes(current_));
      }
    }
    return status_;
  }

  // These describe the record being visited.
  Place place() const;
  bool is_unaging() const { return segments_[segment_].first_slice().is_unaging(); }

  // How many records there can be at most.
  size_t capacity() const { return capacity_; }

 private:
  // One or more good records in a row. Empty at the end.
  std::string_view NextRun();
  void ForgetMagicIfAbsent();
  bool Refill();
  bool HasMagic(size_t at) const;
  bool IsBoundary(size_t at) const;
  size_t FindBoundaryWithinRecord() const;
  void Skip(size_t bytes, std::string_view kind, std::string_view message);

  Framing framing_;
  Problems& problems_;
  const std::vector<Segment> segments_;
  const size_t capacity_;
  absl::Status status_;

  size_t segment_ = 0;
  std::vector<char> buffer_;
  uint64_t buffer_offset_ = 0;  // Of `buffer_[0]` in the segment.
  size_t next_ = 0;             // The unread bytes are `buffer_[next_, end_)`.
  size_t end_ = 0;
  const char* current_ = nullptr;
};

// A reader of one kind of record, which gives its family, its framing and how to decode it.
template <typename Record>
class FamilyReader : public RecordReader {
 public:
  FamilyReader(const Folder& folder, Problems& problems)
      : RecordReader(folder.SlicesOf(Record::kFamily), Record::kFraming, problems) {}

  // Calls `visit(const Record&)` for each record.
  template <typename Visit>
  absl::Status ForEach(Visit visit) {
    return RecordReader::ForEach([&](Bytes bytes) { visit(Record(bytes)); });
  }
};

}  // namespace opblame::parser::msprof
