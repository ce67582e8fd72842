// What became of the kernels that are not made as before.
#pragma once

#include <vector>

#include "trace/diff.h"
#include "trace/internal/diff/kernels.h"
#include "trace/internal/diff/side.h"

namespace opblame::trace::internal {

// Each change holds the unpaired kernels that its operators tie together. Where one kernel has
// become several twins, their pair is taken out of `pairs` and into a change.
std::vector<Change> FindChanges(const Sides& sides, KernelPairs& pairs);

}  // namespace opblame::trace::internal
