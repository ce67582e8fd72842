// Which kernels are made as before.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "trace/internal/diff/side.h"

namespace opblame::trace::internal {

struct KernelPairs {
  std::vector<Pair> pairs;
  // For a kernel that is left over although the other side has just one twin of it, the position
  // of that twin's pair.
  std::array<absl::flat_hash_map<uint32_t, uint32_t>, 2> sole_twins;
};

// Pairs kernels with the same operators, then those with the same keys, and then inserted ones.
// Sets `is_paired`.
KernelPairs PairKernels(Sides& sides, std::span<const Pair> models);

}  // namespace opblame::trace::internal
