// Which model of one run is which of the other.
#pragma once

#include <vector>

#include "trace/internal/diff/side.h"

namespace opblame::trace::internal {

// Goes by what the models hold. Names are often counters or file names, so they only break ties.
std::vector<Pair> PairModels(const Sides& sides);

}  // namespace opblame::trace::internal
