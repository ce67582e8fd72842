#include "trace/callers.h"

#include <algorithm>
#include <map>
#include <utility>

namespace opblame::trace {

std::vector<Cost> Callers::Of(const std::set<NodeId>& kernels) const {
  std::map<std::pair<StackId, Phase>, Durations> times;
  for (const NodeId kernel : kernels) {
    for (const Cost& cost : std::ranges::equal_range(costs_, kernel, {}, &Cost::kernel)) {
      if (cost.stack != kEmptyStack) times[{cost.stack, cost.phase}].Merge(cost.time);
    }
  }
  std::vector<Cost> callers;
  callers.reserve(times.size());
  for (const auto& [key, time] : times)
    callers.push_back({.stack = key.first, .phase = key.second, .time = time});
  std::ranges::stable_sort(callers, {}, [](const Cost& cost) { return -cost.time.total_ns; });
  return callers;
}

}  // namespace opblame::trace
