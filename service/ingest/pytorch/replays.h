// Replayed CUDA and HIP graphs. All their kernels have one launch, so only a trace of the capture
// says where each came from: its n-th launch is the replay's n-th kernel.
#pragma once

#include <span>

#include "service/ingest/pytorch/recording.h"

namespace opblame::ingest::pytorch {

enum class Pairing : uint8_t {
  kNone,
  kByNames,
  kByCount,  // For at least one replay, since CUDA's launches name no kernel.
};

// Gives the kernels of each replay that is of one of `captures` their stacks and operators.
Pairing JoinReplays(std::span<const CapturedGraph> captures, Recording& recording);

}  // namespace opblame::ingest::pytorch
