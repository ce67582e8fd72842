// Which operator of one run is which of the other.
#pragma once

#include <span>

#include "trace/internal/diff/keys.h"
#include "trace/internal/diff/side.h"

namespace opblame::trace::internal {

// Sets `partners` and `is_sure` within each pair of models.
void AlignOperators(Sides& sides, std::span<const Pair> models, const Keys& keys);

// Once kernels are paired, finds partners for operators that moved as well as changing kernels.
void AlignLeftovers(Sides& sides);

}  // namespace opblame::trace::internal
