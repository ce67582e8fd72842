#include "trace/callers.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace opblame::trace {
namespace {

using CallTimes = std::map<std::tuple<NodeId, StackId, Phase>, Durations>;

std::vector<Cost> RankedCalls(const CallTimes& times) {
  std::vector<Cost> costs;
  costs.reserve(times.size());
  for (const auto& [key, time] : times) {
    const auto [kernel, stack, phase] = key;
    costs.push_back({.kernel = kernel, .stack = stack, .phase = phase, .time = time});
  }
  std::ranges::stable_sort(costs, {}, [](const Cost& cost) { return -cost.time.total_ns; });
  return costs;
}

}  // namespace

std::vector<Cost> Callers::Of(const std::set<NodeId>& kernels) const {
  CallTimes times;
  for (const NodeId kernel : kernels) {
    for (const Cost& cost : std::ranges::equal_range(costs_, kernel, {}, &Cost::kernel)) {
      if (cost.stack != kEmptyStack) times[{kNoNode, cost.stack, cost.phase}].Merge(cost.time);
    }
  }
  return RankedCalls(times);
}

Callers::LineWork Callers::Below(const Stacks& stacks, std::string_view file, int32_t line) const {
  std::vector<bool> is_below(stacks.stack_count());
  for (StackId id = 1; id < stacks.stack_count(); ++id) {
    const Frame& frame = stacks.frame(stacks.innermost(id));
    is_below[id] = is_below[stacks.parent(id)] ||
                   (frame.kind == FrameKind::kLine && frame.line == line && frame.file == file);
  }
  CallTimes by_kernel;
  CallTimes by_stack;
  for (const Cost& cost : costs_) {
    if (cost.kernel == kNoNode || !is_below[cost.stack]) continue;
    by_kernel[{cost.kernel, kEmptyStack, Phase::kUnknown}].Merge(cost.time);
    by_stack[{kNoNode, cost.stack, cost.phase}].Merge(cost.time);
  }
  return {RankedCalls(by_kernel), RankedCalls(by_stack)};
}

}  // namespace opblame::trace
