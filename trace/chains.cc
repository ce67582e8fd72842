#include "trace/chains.h"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_set.h>

namespace opblame::trace {
namespace {

enum class Direction : uint8_t { kBackward, kForward };

// A depth-first search that keeps its own stack, since chains can be very long.
class PathSearch {
 public:
  PathSearch(const Graph& graph, Direction direction) : graph_(graph), direction_(direction) {}

  Chains Run(NodeId start, size_t limit) {
    Enter(start, limit);
    while (!untried_.empty() && !result_.truncated) {
      if (untried_.back().empty()) {
        Leave();
        continue;
      }
      path_.steps.push_back(untried_.back().back());
      untried_.back().pop_back();
      Enter(FarEnd(graph_.step(path_.steps.back())), limit);
    }
    return std::move(result_);
  }

 private:
  NodeId FarEnd(const Step& step) const {
    return direction_ == Direction::kForward ? step.to : step.from;
  }

  // The distinct steps that lead on from `node`, last first.
  std::vector<StepId> Onward(NodeId node) const {
    std::vector<StepId> onward;
    absl::flat_hash_set<std::pair<NodeId, std::string_view>> seen;
    for (const StepId id :
         direction_ == Direction::kForward ? graph_.StepsOutOf(node) : graph_.StepsInto(node)) {
      const Step step = graph_.step(id);
      if (!on_path_.contains(FarEnd(step)) && seen.emplace(FarEnd(step), step.pass).second) {
        onward.push_back(id);
      }
    }
    std::ranges::reverse(onward);
    return onward;
  }

  void Enter(NodeId node, size_t limit) {
    path_.nodes.push_back(node);
    on_path_.insert(node);
    untried_.push_back(Onward(node));
    if (!untried_.back().empty()) return;
    result_.truncated = result_.chains.size() == limit || node_count_ > kMaxNodeCount;
    if (result_.truncated) return;
    node_count_ += path_.nodes.size();
    Chain& chain = result_.chains.emplace_back(path_);
    if (direction_ == Direction::kBackward) {
      std::ranges::reverse(chain.nodes);
      std::ranges::reverse(chain.steps);
    }
  }

  void Leave() {
    on_path_.erase(path_.nodes.back());
    path_.nodes.pop_back();
    if (!path_.steps.empty()) path_.steps.pop_back();
    untried_.pop_back();
  }

  static constexpr size_t kMaxNodeCount = 1 << 20;

  const Graph& graph_;
  const Direction direction_;
  Chain path_;
  absl::flat_hash_set<NodeId> on_path_;
  std::vector<std::vector<StepId>> untried_;  // For each node of the path.
  Chains result_;
  size_t node_count_ = 0;  // In its chains.
};

}  // namespace

Chains ChainsInto(const Graph& graph, NodeId node, size_t limit) {
  return PathSearch(graph, Direction::kBackward).Run(node, limit);
}

Chains ChainsOutOf(const Graph& graph, NodeId node, size_t limit) {
  return PathSearch(graph, Direction::kForward).Run(node, limit);
}

std::vector<NodeId> Ancestors(const Graph& graph, NodeId node) {
  std::vector<NodeId> found = {node};
  absl::flat_hash_set<NodeId> seen = {node};
  for (size_t next = 0; next < found.size(); ++next) {
    for (const StepId id : graph.StepsInto(found[next])) {
      const NodeId parent = graph.step(id).from;
      if (seen.insert(parent).second) found.push_back(parent);
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace opblame::trace
