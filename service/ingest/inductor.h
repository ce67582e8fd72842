#pragma once

#include "service/ingest/ingest.h"

namespace opblame::ingest {

// TORCH_TRACE logs and torch.profiler traces. Each trace is of one rank.
extern const Format kInductor;

}  // namespace opblame::ingest
