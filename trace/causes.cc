#include "trace/causes.h"

#include <algorithm>

namespace opblame::trace {
namespace {

auto PlaceOf(const Node& node) { return std::pair(node.file, node.line); }

// How well `cause` explains that `operators`, which are in order of place, were compiled apart.
int Fit(const Node& cause, const std::vector<Node>& operators) {
  const auto lies_between = [&](const Node& a, const Node& b) {
    return a.scope.compilation != b.scope.compilation && a.file == b.file &&
           PlaceOf(a) <= PlaceOf(cause) && PlaceOf(cause) <= PlaceOf(b);
  };
  const bool is_between = std::ranges::adjacent_find(operators, lies_between) != operators.end();
  const bool ends_one = std::ranges::any_of(
      operators, [&](const Node& op) { return op.scope.compilation == cause.scope.compilation; });
  return (is_between ? 2 : 0) + (ends_one ? 1 : 0);
}

Cause CauseAt(const Node& place, std::string_view kind) {
  return {kind, place.file, place.line, place.text};
}

}  // namespace

CauseFinder::CauseFinder(const Comparison& comparison) : comparison_(comparison) {
  for (const int side : {0, 1}) {
    const Run* run = comparison.halves[side].side->run.get();
    for (NodeId id = 0; run != nullptr && id < run->graph.node_count(); ++id) {
      if (run->graph.kind(id) == NodeKind::kStatement && run->graph.node(id).op_type == kGraphBreak)
        breaks_[side].push_back(run->graph.node(id));
    }
  }
  const Comparison::Half& after = comparison.halves[1];
  for (const Change& change : comparison.difference.changes) {
    if (change.kind != ChangeKind::kAdded || after.side->run == nullptr) continue;
    const Outline::Kernel& kernel = after.outline->kernels[change.after[0]];
    for (const uint32_t op : kernel.operators) {
      const Node node = OperatorAt(1, op);
      if (node.line > 0 && comparison.PartnersOf(1)[op] == kNoPartner)
        added_.try_emplace(PlaceOf(node), after.side->run->graph.node(kernel.node).text);
    }
  }
}

Node CauseFinder::OperatorAt(int side, uint32_t op) const {
  const Comparison::Half& half = comparison_.halves[side];
  return half.side->run->graph.node(half.outline->operators[op].node);
}

std::optional<Node> CauseFinder::BreakIn(int side, const Change& change) const {
  const std::vector<Node>& breaks = breaks_[side];
  if (breaks.empty()) return std::nullopt;
  for (const uint32_t kernel : KernelsOf(change, 1 - side)) {
    std::vector<Node> operators;
    for (const uint32_t op : comparison_.halves[1 - side].outline->kernels[kernel].operators) {
      const uint32_t partner = comparison_.PartnersOf(1 - side)[op];
      if (partner != kNoPartner) operators.push_back(OperatorAt(side, partner));
    }
    const auto is_with_first = [&](const Node& op) {
      return op.scope.compilation == operators[0].scope.compilation;
    };
    if (std::ranges::all_of(operators, is_with_first)) continue;
    std::ranges::stable_sort(operators, {}, PlaceOf);
    const auto fit = [&](const Node& cause) { return Fit(cause, operators); };
    const Node& best = *std::ranges::max_element(breaks, {}, fit);
    const auto is_there = [&](const Node& cause) { return PlaceOf(cause) == PlaceOf(best); };
    if (fit(best) > 0 || std::ranges::all_of(breaks, is_there)) return best;
  }
  return std::nullopt;
}

std::optional<Cause> CauseFinder::NewOperatorIn(const Change& change) const {
  if (change.kind != ChangeKind::kSplit || added_.empty()) return std::nullopt;
  std::vector<Node> ends;  // The last operator of each part.
  for (const uint32_t kernel : change.after) {
    const auto place = [&](uint32_t op) { return PlaceOf(OperatorAt(1, op)); };
    const std::vector<uint32_t>& operators =
        comparison_.halves[1].outline->kernels[kernel].operators;
    ends.push_back(OperatorAt(1, std::ranges::max(operators, {}, place)));
  }
  const auto [first, last] = std::ranges::minmax(ends, {}, PlaceOf);
  const auto found = added_.lower_bound(PlaceOf(first));
  if (first.file != last.file || found == added_.end() || found->first > PlaceOf(last))
    return std::nullopt;
  return Cause{"new operator", first.file, found->first.second, found->second, true};
}

std::optional<Cause> CauseFinder::Find(const Change& change) const {
  if (const auto cause = BreakIn(1, change)) return CauseAt(*cause, "graph break");
  if (const auto cause = BreakIn(0, change)) return CauseAt(*cause, "removed graph break");
  return NewOperatorIn(change);
}

}  // namespace opblame::trace
