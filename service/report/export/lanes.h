// Trace viewers need the slices of a track to nest, and drop or garble those that only overlap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace opblame::exporting {

// Spreads one track's slices over as many lanes as they need.
class Lanes {
 public:
  explicit Lanes(bool may_nest) : may_nest_(may_nest) {}

  // Slices must come by start, the longer first. Returns the lane. A slice that overlaps the one
  // before by the nanosecond that rounding gave it is made to start that much later.
  size_t Place(int64_t& start_ns, int64_t end_ns) {
    for (size_t lane = 0;; ++lane) {
      if (lane == open_ends_.size()) open_ends_.emplace_back();
      std::vector<int64_t>& ends = open_ends_[lane];
      while (!ends.empty() && ends.back() <= start_ns) ends.pop_back();
      while (!ends.empty() && ends.back() == start_ns + 1 && ends.back() < end_ns) {
        start_ns = ends.back();
        ends.pop_back();
      }
      if (ends.empty() || (may_nest_ && end_ns <= ends.back()) || lane + 1 == kMostLanes) {
        ends.push_back(end_ns);
        return lane;
      }
    }
  }

 private:
  static constexpr size_t kMostLanes = 1000;  // Only damaged times come near it.

  const bool may_nest_;
  std::vector<std::vector<int64_t>> open_ends_;  // Of the slices under way in each lane.
};

}  // namespace opblame::exporting
