// What the stages of a diff know about one outline.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "trace/diff.h"
#include "trace/outline.h"

namespace opblame::trace::internal {

using Pair = std::pair<uint32_t, uint32_t>;

// SplitMix64. The sum of these over a set is its hash, in any order and in every process.
constexpr uint64_t Mix(uint64_t value) {
  value += 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

struct Side {
  Side(const Outline& source, std::span<const uint32_t> key_ids)
      : outline(source),
        keys(key_ids),
        contexts(keys.size()),
        partners(keys.size(), kNoPartner),
        is_sure(keys.size()),
        is_paired(outline.kernels.size()) {
    signatures.reserve(outline.kernels.size());
    for (const Outline::Kernel& kernel : outline.kernels) {
      uint64_t signature = 0;
      for (const uint32_t op : kernel.operators) signature += Mix(keys[op]);
      for (const uint32_t op : kernel.operators) contexts[op] += Mix(signature);
      signatures.push_back(signature);
    }
  }

  uint32_t kernel_count() const { return outline.kernels.size(); }
  const std::vector<uint32_t>& OperatorsOf(uint32_t kernel) const {
    return outline.kernels[kernel].operators;
  }

  // The kernels that have operators and are not yet paired.
  std::vector<uint32_t> Leftovers() const {
    std::vector<uint32_t> kernels;
    for (uint32_t i = 0; i < kernel_count(); ++i) {
      if (!is_paired[i] && !outline.kernels[i].is_inserted()) kernels.push_back(i);
    }
    return kernels;
  }

  const Outline& outline;

  // For each operator.
  std::span<const uint32_t> keys;
  std::vector<uint64_t> contexts;  // A hash of the signatures of the kernels that hold it.
  std::vector<uint32_t> partners;
  std::vector<bool> is_sure;  // Its key is unique, or its neighbours are aligned as it is.

  // For each kernel.
  std::vector<uint64_t> signatures;  // A hash of its operators' keys.
  std::vector<bool> is_paired;
};

using Sides = std::array<Side, 2>;

// A number that an operator shares with its partner, and with no other on either side.
inline uint32_t IdentityOf(const Sides& sides, int side, uint32_t op) {
  if (side == 0) return op;
  const uint32_t partner = sides[1].partners[op];
  return partner != kNoPartner ? partner : static_cast<uint32_t>(sides[0].keys.size()) + op;
}

// Equal for kernels that hold the very same operators: twins.
inline uint64_t IdentityOfKernel(const Sides& sides, int side, uint32_t kernel) {
  uint64_t identity = 0;
  for (const uint32_t op : sides[side].OperatorsOf(kernel))
    identity += Mix(IdentityOf(sides, side, op));
  return identity;
}

}  // namespace opblame::trace::internal
