// Two sides compared rank by rank, with the times of their kernels.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "service/compare/side.h"
#include "service/run/run.h"
#include "trace/diff.h"

namespace opblame::compare {

using Sides = std::array<Side, 2>;  // Before, and after.

// One layout of each side.
struct Comparison {
  struct Half {
    const Side* side = nullptr;
    const trace::Outline* outline = nullptr;
    std::vector<int32_t> ranks;  // Those whose times count.
    // For each kernel: its runs on those ranks, and its time in one step on one of them.
    std::vector<Timing> timings;
    std::vector<int64_t> step_ns;
  };

  const std::vector<uint32_t>& PartnersOf(int side) const {
    return side == 0 ? difference.before_partners : difference.after_partners;
  }

  std::array<Half, 2> halves;
  std::vector<int32_t> ranks;    // Those that it speaks for, ascending. Empty between two locks.
  trace::Difference difference;  // The kernels of a change are in the compiler's order.
};

inline const std::vector<uint32_t>& KernelsOf(const trace::Change& change, int side) {
  return side == 0 ? change.before : change.after;
}

// A rank is compared with the rank of its number. Where there is none, it is compared as its like
// are, or with an equal outline, or else with the first rank. The result points into `sides`.
std::vector<Comparison> CompareRanks(const Sides& sides);

}  // namespace opblame::compare
