#include "service/run/run.h"

#include <algorithm>

namespace opblame {

void Timing::Add(const Timing& other) {
  if (other.run_count == 0) return;
  min_ns = run_count == 0 ? other.min_ns : std::min(min_ns, other.min_ns);
  max_ns = std::max(max_ns, other.max_ns);
  run_count += other.run_count;
  total_ns += other.total_ns;
}

std::vector<trace::NodeId> MembersOf(const trace::Graph& graph, trace::NodeId kernel) {
  std::vector<trace::NodeId> members;
  for (const trace::StepId id : graph.StepsInto(kernel)) {
    const trace::NodeId parent = graph.step(id).from;
    if (graph.kind(parent) == trace::NodeKind::kOperator) members.push_back(parent);
  }
  return members;
}

}  // namespace opblame
