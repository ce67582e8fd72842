// A family's slices as unbroken runs of bytes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/problems.h"
#include "parser/msprof/layout.h"

namespace opblame::parser::msprof {

// Slices that follow one another with no bytes lost between them.
class Segment {
 public:
  explicit Segment(std::span<const Slice> slices);

  uint64_t size() const { return starts_.back(); }
  const Slice& first_slice() const { return slices_.front(); }

  // Fills `buffer`, which must not reach past the end.
  absl::Status Read(uint64_t offset, std::span<char> buffer) const;

  Place PlaceOf(uint64_t offset) const;

 private:
  size_t SliceAt(uint64_t offset) const;

  std::span<const Slice> slices_;
  std::vector<uint64_t> starts_;  // Of each slice, and then the end.
};

// Cuts `slices` where a series ends, a slice is missing, or one is shorter than when it was
// closed. The last two are problems.
std::vector<Segment> SplitIntoSegments(std::span<const Slice> slices, Problems& problems);

uint64_t TotalSize(std::span<const Slice> slices);

}  // namespace opblame::parser::msprof
