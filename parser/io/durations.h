// A summary of measured times, for readers that must not keep every event.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace opblame::parser {

// Adds two numbers that are not negative, and stops at the largest.
inline int64_t SaturatingAdd(int64_t a, int64_t b) {
  return std::min(a, std::numeric_limits<int64_t>::max() - b) + b;
}

// The unit is the user's. No time may be negative.
struct Durations {
  int64_t count = 0;
  int64_t total = 0;
  int64_t min = 0;
  int64_t max = 0;

  void Add(int64_t time) { Merge({1, time, time, time}); }

  void Merge(const Durations& other) {
    if (other.count == 0) return;
    min = count == 0 ? other.min : std::min(min, other.min);
    max = std::max(max, other.max);
    total = SaturatingAdd(total, other.total);
    count = SaturatingAdd(count, other.count);
  }

  bool operator==(const Durations&) const = default;
};

}  // namespace opblame::parser
