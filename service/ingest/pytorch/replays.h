// Replayed CUDA and HIP graphs. All their kernels have one launch, so only a trace of the capture
// says where each came from: its n-th launch is the replay's n-th kernel.
#pragma once

#include <span>

#include "service/ingest/pytorch/recording.h"

namespace opblame::ingest::pytorch {

// Gives the kernels of each replay that is of one of `captures` their stacks and operators. Returns
// whether any were paired by their number alone, since CUDA's launches name no kernel.
bool JoinReplays(std::span<const CapturedGraph> captures, Recording& recording);

}  // namespace opblame::ingest::pytorch
