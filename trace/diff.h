// Which fusions changed between two runs.
//
//   Outline before = OutlineOf(old_graph, old_kernels);  // {conv, relu}
//   Outline after = OutlineOf(new_graph, new_kernels);   // {conv}, {relu}
//   Diff(before, after).changes                          // kSplit of {0} into {0, 1}
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "trace/outline.h"

namespace opblame::trace {

enum class ChangeKind : uint8_t {
  kSplit,      // One kernel became several.
  kMerged,     // Several became one.
  kRegrouped,  // Operators moved among several, or one gained or lost some.
  kAdded,
  kRemoved,
};

// Kernels are positions in their outlines, ascending. An inserted one is only added or removed.
struct Change {
  ChangeKind kind = ChangeKind::kRegrouped;
  std::vector<uint32_t> before;
  std::vector<uint32_t> after;

  bool operator==(const Change&) const = default;
};

inline constexpr uint32_t kNoPartner = UINT32_MAX;

// Every kernel of either side is in one change or in one unchanged pair.
struct Difference {
  std::vector<Change> changes;
  std::vector<std::pair<uint32_t, uint32_t>> unchanged;  // Before, and after.
  // For each operator of a side, the same operator on the other side, or kNoPartner.
  std::vector<uint32_t> before_partners;
  std::vector<uint32_t> after_partners;
};

// Matches operators by key, and those with equal keys by order, as a diff of text aligns lines.
// Kernels are then compared by their operators. A kernel that only moved is unchanged.
//
// Two kinds of key match loosely. One of the form "PLACE [TYPE]" or "PLACE: TYPE" that the other
// side lacks matches such a key of the same type in the same position: the line was edited. Keys
// that end in counters, as "Conv_12" does, match without them if the run was evidently renumbered.
//
// Exchanging the sides mirrors the result exactly. Time and memory grow linearly, but for sorting.
Difference Diff(const Outline& before, const Outline& after);

}  // namespace opblame::trace
