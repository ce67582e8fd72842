#include "parser/msprof/decode/record_reader.h"

#include <algorithm>
#include <cstring>

namespace opblame::parser::msprof {
namespace {

constexpr size_t kBufferBytes = 256 * 1024;  // Stays in the processor's second-level cache.
constexpr size_t kLookaheadRecords = 6;

}  // namespace

RecordReader::RecordReader(std::span<const Slice> slices, const Framing& framing,
                           Problems& problems)
    : framing_(framing),
      problems_(problems),
      segments_(SplitIntoSegments(slices, problems)),
      capacity_(TotalSize(slices) / framing.size),
      buffer_(std::min<uint64_t>(kBufferBytes, TotalSize(slices))) {
  if (framing.magic_is_optional) ForgetMagicIfAbsent();
}

void RecordReader::ForgetMagicIfAbsent() {
  if (!Refill()) return;
  for (size_t at = 0; at < 3 * framing_.size; ++at) {
    if (IsBoundary(at)) return;
  }
  framing_.magic_mask = framing_.magic = 0;
}

Place RecordReader::place() const {
  return segments_[segment_].PlaceOf(buffer_offset_ + (current_ - buffer_.data()));
}

std::string_view RecordReader::NextRun() {
  const size_t size = framing_.size;
  while (Refill()) {
    // A record is surely whole only if the next one starts where it should.
    size_t stop = next_;
    if (HasMagic(next_)) {
      while (HasMagic(stop + size)) stop += size;
    }
    if (stop == next_ && end_ - next_ < size) {
      Skip(end_ - next_, "cut_record", "the data ends within a record");
    } else if (stop == next_) {
      if (const size_t boundary = FindBoundaryWithinRecord(); boundary != 0) {
        Skip(boundary, "cut_record", "a record is incomplete, and the next starts within it");
      } else if (HasMagic(next_)) {
        stop += size;
      } else {
        Skip(size, "bad_record", "a record does not start as records of its family do");
      }
    }
    if (stop > next_) {
      const std::string_view run(buffer_.data() + next_, stop - next_);
      next_ = stop;
      return run;
    }
  }
  return {};
}

// Makes sure of the lookahead, as far as the segment goes. False when nothing is left.
bool RecordReader::Refill() {
  while (segment_ < segments_.size() && status_.ok()) {
    const uint64_t unbuffered = segments_[segment_].size() - (buffer_offset_ + end_);
    if (unbuffered > 0 && end_ - next_ < kLookaheadRecords * framing_.size) {
      std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
      buffer_offset_ += next_;
      end_ -= next_;
      next_ = 0;
      const size_t count = std::min<uint64_t>(unbuffered, buffer_.size() - end_);
      status_ = segments_[segment_].Read(buffer_offset_ + end_, {buffer_.data() + end_, count});
      end_ += count;
    } else if (next_ < end_) {
      return true;
    } else {
      ++segment_;
      buffer_offset_ = next_ = end_ = 0;
    }
  }
  return false;
}

bool RecordReader::HasMagic(size_t at) const {
  return at + framing_.magic_offset + 2 <= end_ &&
         (Bytes(buffer_.data() + at).U16(framing_.magic_offset) & framing_.magic_mask) ==
             framing_.magic;
}

bool RecordReader::IsBoundary(size_t at) const {
  const size_t following = at + framing_.size;
  return framing_.magic_mask != 0 && following <= end_ && HasMagic(at) &&
         framing_.looks_typical(Bytes(buffer_.data() + at)) &&
         (following == end_ || HasMagic(following));
}

// How far from `next_` the records start again, if bytes were lost. 0 if they are still in step.
size_t RecordReader::FindBoundaryWithinRecord() const {
  for (size_t ahead = 1; ahead + 2 < kLookaheadRecords; ++ahead) {
    if (IsBoundary(next_ + ahead * framing_.size)) return 0;
  }
  for (size_t shift = 1; shift < framing_.size; ++shift) {
    if (IsBoundary(next_ + shift)) return shift;
  }
  return 0;
}

void RecordReader::Skip(size_t bytes, std::string_view kind, std::string_view message) {
  problems_.Add(kind, segments_[segment_].PlaceOf(buffer_offset_ + next_), message);
  next_ += bytes;
}

}  // namespace opblame::parser::msprof
