// Putting one run together from ranks that were read apart.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/run.h"

namespace opblame::trace {

// Numbers the run's ranks from `first` up, in their order. The last number must fit.
void NumberRanks(int32_t first, Run& run);

// Adds the ranks of `part`, which `whole` must not have. A node of `part` is one of `whole` if the
// two are alike and were made from the same; otherwise it goes at the end, with its steps.
// Returns where each node of `part` is in `whole`.
std::vector<NodeId> JoinRanks(const Run& part, Run& whole);

}  // namespace opblame::trace
