#include "printer/internal/ruler.h"

#include <vector>

namespace opblame::printer::internal {

void Ruler::SetMode(GroupId group, Mode mode) {
  const bool changed =
      mode == Mode::kBroken ? broken_groups_.insert(group).second : broken_groups_.erase(group) > 0;
  if (changed) ++version_;
}

Extent Ruler::MeasureInside(const char* root, Mode root_mode) {
  struct Visit {
    std::pair<const Node*, Mode> key;
    Mode mode;
    std::string_view unmeasured;
    Extent extent;
  };
  std::vector<Visit> stack;
  const auto enter = [&](const char* ref, Mode mode) {
    const NodeView node = NodeAt(ref);
    Visit visit = {.key = {Target(ref), mode}, .mode = mode};
    if (auto known = measured_.find(visit.key);
        known != measured_.end() && known->second.version == version_) {
      visit.extent = known->second.extent;
    } else {
      const bool is_broken_group = node.kind == Node::Kind::kGroup && node.breaks_groups;
      if (is_broken_group) visit.mode = Mode::kBroken;
      visit.unmeasured = ShownTape(node, visit.mode);
      visit.extent.flags = Extent::kLowerBound | (is_broken_group ? Extent::kMeetsBrokenGroup : 0);
    }
    stack.push_back(visit);
  };

  enter(root, root_mode);
  while (true) {
    Visit& visit = stack.back();
    if (visit.unmeasured.empty() || visit.extent.ends_line()) {
      const Extent extent = visit.extent;
      measured_[visit.key] = {extent, version_};
      stack.pop_back();
      if (stack.empty()) return extent;
      stack.back().extent.Extend(extent);
      continue;
    }
    const char* const op = visit.unmeasured.data();
    visit.unmeasured.remove_prefix(NextOp(op) - op);
    if (const Extent extent = ExtentOfOp(op, visit.mode); extent.is_lower_bound()) {
      output_.Spend(4 * kStepsPerNode);  // It takes two look-ups in a hash table.
      enter(op, visit.mode);
    } else {
      output_.Spend(1);
      visit.extent.Extend(extent);
    }
  }
}

}  // namespace opblame::printer::internal
