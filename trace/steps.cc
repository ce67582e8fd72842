#include "trace/steps.h"

#include <algorithm>
#include <map>
#include <utility>

namespace opblame::trace {

StepPlan MarkedSteps(std::vector<Interval> marks) {
  if (marks.empty()) return {};
  std::ranges::sort(marks, {},
                    [](Interval mark) { return std::pair(mark.start_ns, -mark.end_ns); });
  StepPlan plan = {StepSource::kMarks};
  for (const Interval& mark : marks) {
    if (!plan.steps.empty()) {
      if (mark.end_ns <= plan.steps.back().end_ns) continue;
      plan.steps.back().end_ns = std::min(plan.steps.back().end_ns, mark.start_ns);
    }
    plan.steps.push_back(mark);
  }
  return plan;
}

StepPlan RepeatedSteps(std::span<const OutermostCall> calls, StepSource source) {
  // Set-up and logging are seldom called, and take less than this part of the longest's time.
  constexpr int64_t kFairPart = 10;
  struct Callee {
    Durations time;
    int64_t first_ns = INT64_MAX;
  };
  std::map<uint64_t, Callee> callees;
  int64_t longest_ns = 0;
  for (const auto& [id, time] : calls) {
    Callee& callee = callees[id];
    callee.time.Add(time.end_ns - time.start_ns);
    callee.first_ns = std::min(callee.first_ns, time.start_ns);
    longest_ns = std::max(longest_ns, callee.time.total_ns);
  }
  std::erase_if(callees, [&](const auto& entry) {
    return entry.second.time.total_ns < longest_ns / kFairPart;
  });
  const auto rarest = std::ranges::min_element(callees, {}, [](const auto& entry) {
    return std::pair(entry.second.time.count, entry.second.first_ns);
  });
  if (rarest == callees.end() || rarest->second.time.count < 2) return {};

  StepPlan plan = {.source = source, .takes_in_all = true};
  int64_t end_ns = INT64_MIN;
  for (const auto& [id, time] : calls) {
    if (id == rarest->first) plan.steps.push_back(time);
    end_ns = std::max(end_ns, time.end_ns);
  }
  std::ranges::sort(plan.steps, {}, &Interval::start_ns);
  for (size_t i = plan.steps.size(); i-- > 0; end_ns = plan.steps[i].start_ns)
    plan.steps[i].end_ns = end_ns;
  return plan;
}

StepPlan WithinPasses(StepPlan plan, std::vector<int64_t> pass_ends) {
  if (pass_ends.empty() || pass_ends.size() >= plan.steps.size()) return plan;
  if (pass_ends.size() == 1) return {};
  std::ranges::sort(pass_ends);
  int64_t start_ns = std::min(plan.steps.front().start_ns, pass_ends.front());
  plan.steps.clear();
  for (const int64_t end_ns : pass_ends)
    plan.steps.push_back({std::exchange(start_ns, end_ns), end_ns});
  return plan;
}

}  // namespace opblame::trace
