#include "trace/time_changes.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace opblame::trace {
namespace {

constexpr double kListedPercent = 10;

std::vector<TimeChange> TimedPairs(std::span<const Comparison> comparisons, bool ignore_inserted) {
  std::vector<TimeChange> pairs;
  absl::flat_hash_map<std::pair<NodeId, NodeId>, size_t> positions;
  for (const Comparison& comparison : comparisons) {
    const auto& [before, after] = comparison.halves;
    for (const auto& [a, b] : comparison.difference.unchanged) {
      if (before.times[a].total_ns == 0 || after.times[b].count == 0) continue;
      if (ignore_inserted && after.outline->kernels[b].is_inserted()) continue;
      size_t position = pairs.size();
      if (comparisons.size() > 1) {
        const std::pair nodes = {before.outline->kernels[a].node, after.outline->kernels[b].node};
        position = positions.try_emplace(nodes, position).first->second;
      }
      if (position == pairs.size()) pairs.push_back({.kernels = {a, b}});
      pairs[position].comparisons.push_back(&comparison);
      pairs[position].times[0].Merge(before.times[a]);
      pairs[position].times[1].Merge(after.times[b]);
    }
  }
  return pairs;
}

}  // namespace

std::vector<TimeChange> ListTimeChanges(std::span<const Comparison> comparisons,
                                        bool ignore_inserted, std::optional<double> limit_percent) {
  std::vector<TimeChange> pairs = TimedPairs(comparisons, ignore_inserted);
  for (TimeChange& pair : pairs)
    pair.is_too_slow = limit_percent && pair.percent() > *limit_percent;
  std::erase_if(pairs, [](const TimeChange& pair) {
    return !pair.is_too_slow && std::abs(pair.percent()) < kListedPercent;
  });
  std::ranges::stable_sort(pairs, std::greater(), [](const TimeChange& pair) {
    return std::pair(pair.is_too_slow, std::abs(pair.delta_ns()));
  });
  return pairs;
}

}  // namespace opblame::trace
