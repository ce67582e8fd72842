#include "service/api/diff_timings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "service/api/diff_kernels.h"

namespace opblame::api {
namespace {

constexpr double kListedPercent = 10;

// A pair of unchanged kernels, over all the ranks that have it.
struct Timed {
  double MeanOf(int side) const {
    return static_cast<double>(timings[side].total_ns) /
           static_cast<double>(timings[side].run_count);
  }
  double delta() const { return MeanOf(1) - MeanOf(0); }
  double percent() const { return 100 * delta() / MeanOf(0); }

  absl::InlinedVector<const compare::Comparison*, 1> comparisons;
  std::array<uint32_t, 2> kernels = {};  // In the first of those.
  std::array<Timing, 2> timings;
  bool is_too_slow = false;
};

std::vector<Timed> TimedPairs(std::span<const compare::Comparison> comparisons,
                              bool ignore_inserted) {
  std::vector<Timed> pairs;
  absl::flat_hash_map<std::pair<trace::NodeId, trace::NodeId>, size_t> positions;
  for (const compare::Comparison& comparison : comparisons) {
    const auto& [before, after] = comparison.halves;
    for (const auto& [a, b] : comparison.difference.unchanged) {
      if (before.timings[a].total_ns == 0 || after.timings[b].run_count == 0) continue;
      if (ignore_inserted && after.outline->kernels[b].is_inserted()) continue;
      size_t position = pairs.size();
      if (comparisons.size() > 1) {
        const std::pair nodes = {before.outline->kernels[a].node, after.outline->kernels[b].node};
        position = positions.try_emplace(nodes, position).first->second;
      }
      if (position == pairs.size()) pairs.push_back({.kernels = {a, b}});
      pairs[position].comparisons.push_back(&comparison);
      pairs[position].timings[0].Add(before.timings[a]);
      pairs[position].timings[1].Add(after.timings[b]);
    }
  }
  return pairs;
}

v1::TimingChange Describe(const Timed& pair) {
  v1::TimingChange message;
  const compare::Comparison& first = *pair.comparisons[0];
  KernelDescriber describer(first);
  for (const int side : {0, 1}) {
    v1::DiffKernel& kernel = *(side == 0 ? message.mutable_before() : message.mutable_after());
    kernel = describer.Describe(side, pair.kernels[side]);
    kernel.set_run_count(pair.timings[side].run_count);
    kernel.set_total_ns(pair.timings[side].total_ns);
    kernel.set_step_ns(first.halves[side].step_ns[pair.kernels[side]]);
  }
  message.set_before_mean_ns(std::llround(pair.MeanOf(0)));
  message.set_after_mean_ns(std::llround(pair.MeanOf(1)));
  message.set_delta_ns(message.after_mean_ns() - message.before_mean_ns());
  message.set_delta_percent(pair.percent());
  message.set_too_slow(pair.is_too_slow);
  std::set<int32_t> ranks;
  for (const compare::Comparison* comparison : pair.comparisons)
    ranks.insert(comparison->ranks.begin(), comparison->ranks.end());
  message.mutable_ranks()->Add(ranks.begin(), ranks.end());
  return message;
}

}  // namespace

void AddTimingChanges(std::span<const compare::Comparison> comparisons,
                      const v1::DiffRequest& request, v1::DiffResponse& response) {
  std::vector<Timed> pairs = TimedPairs(comparisons, request.ignore_inserted());
  if (request.has_fail_slower_percent()) {
    response.set_fail_slower_percent(request.fail_slower_percent());
    for (Timed& pair : pairs) pair.is_too_slow = pair.percent() > request.fail_slower_percent();
  }
  std::erase_if(pairs, [](const Timed& pair) {
    return !pair.is_too_slow && std::abs(pair.percent()) < kListedPercent;
  });
  std::ranges::stable_sort(pairs, std::greater(), [](const Timed& pair) {
    return std::pair(pair.is_too_slow, std::abs(pair.delta()));
  });
  response.set_timing_change_count(std::ssize(pairs));
  response.set_too_slow_count(std::ranges::count_if(pairs, &Timed::is_too_slow));
  if (request.top() > 0) pairs.resize(std::min<size_t>(pairs.size(), request.top()));
  for (const Timed& pair : pairs) *response.add_timing_changes() = Describe(pair);
}

}  // namespace opblame::api
