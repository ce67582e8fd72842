#include "printer/internal/ruler.h"

#include <vector>

namespace opblame::printer::internal {

void Ruler::SetMode(GroupId group, Mode mode) {
  const bool changed =
      mode == Mode::kBroken ? broken_groups_.insert(group).second : broken_groups_.erase(group) > 0;
  if (changed) ++version_;
}

Extent Ruler::MeasureInside(const Node& root, Mode root_mode) {
  struct Visit {
    std::pair<const Node*, Mode> key;
    Mode mode;
    std::span<const Piece> unmeasured;
    Extent extent;
  };
  std::vector<Visit> stack;
  const auto enter = [&](const Node& node, Mode mode) {
    Visit visit = {.key = {&node, mode}, .mode = mode};
    if (auto known = measured_.find(visit.key);
        known != measured_.end() && known->second.version == version_) {
      visit.extent = known->second.extent;
    } else {
      const bool is_broken_group = node.kind == Node::Kind::kGroup && node.breaks_groups;
      if (is_broken_group) visit.mode = Mode::kBroken;
      visit.unmeasured = ShownChildren(node, visit.mode);
      visit.extent = {.meets_broken_group = is_broken_group, .is_lower_bound = true};
    }
    stack.push_back(visit);
  };

  enter(root, root_mode);
  while (true) {
    Visit& visit = stack.back();
    if (visit.unmeasured.empty() || visit.extent.ends_line) {
      const Extent extent = visit.extent;
      measured_[visit.key] = {extent, version_};
      stack.pop_back();
      if (stack.empty()) return extent;
      stack.back().extent.Extend(extent);
      continue;
    }
    const Piece& child = visit.unmeasured.front();
    visit.unmeasured = visit.unmeasured.subspan(1);
    if (const Extent extent = ExtentOf(child, visit.mode); extent.is_lower_bound) {
      constexpr int kStepsForLookUps = 16;
      output_.Spend(kStepsForLookUps);
      enter(*child.node(), visit.mode);
    } else {
      output_.Spend(1);
      visit.extent.Extend(extent);
    }
  }
}

}  // namespace opblame::printer::internal
