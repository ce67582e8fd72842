// Paths through the graph: by which steps did this become that?
#pragma once

#include <cstddef>
#include <vector>

#include "trace/graph.h"

namespace opblame::trace {

// A path, origin first. `steps[i]` leads from `nodes[i]` to `nodes[i + 1]`.
struct Chain {
  std::vector<NodeId> nodes;
  std::vector<StepId> steps;
};

struct Chains {
  std::vector<Chain> chains;
  // There are more than were asked for, or these have over a million nodes already.
  bool truncated = false;
};

// A DAG can hold exponentially many paths, so every search has a limit.
inline constexpr size_t kDefaultChainLimit = 10'000;

// The paths from origins to `node`, depth first in the order in which steps were added. A node
// with no step into it is its own chain. A repeated step counts once, and a path stops before it
// would meet a node twice.
Chains ChainsInto(const Graph& graph, NodeId node, size_t limit = kDefaultChainLimit);

// The same for the paths from `node` to all that it finally became.
Chains ChainsOutOf(const Graph& graph, NodeId node, size_t limit = kDefaultChainLimit);

// Every other node from which `node` can be reached, nearest first, each once.
std::vector<NodeId> Ancestors(const Graph& graph, NodeId node);

}  // namespace opblame::trace
