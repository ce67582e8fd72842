// A summary of measured times.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace opblame::trace {

// Adds two numbers that are not negative, and stops at the largest.
inline int64_t SaturatingAdd(int64_t a, int64_t b) {
  return std::min(a, std::numeric_limits<int64_t>::max() - b) + b;
}

// No time may be negative.
struct Durations {
  int64_t count = 0;
  int64_t total_ns = 0;
  int64_t min_ns = 0;
  int64_t max_ns = 0;

  void Add(int64_t ns) { Merge({1, ns, ns, ns}); }

  void Merge(const Durations& other) {
    if (other.count == 0) return;
    min_ns = count == 0 ? other.min_ns : std::min(min_ns, other.min_ns);
    max_ns = std::max(max_ns, other.max_ns);
    total_ns = SaturatingAdd(total_ns, other.total_ns);
    count = SaturatingAdd(count, other.count);
  }

  bool operator==(const Durations&) const = default;
};

}  // namespace opblame::trace
