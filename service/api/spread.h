// How kernels' time is spread over ranks, and which ranks lag.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "opblame/v1/kernels.pb.h"
#include "service/api/selection.h"
#include "service/run/run.h"

namespace opblame::api {

// Gives each kernel in `response` its spread, and the response that of all `kernels` together, and
// its stragglers. With fewer than two ranks selected, it does nothing.
void AddSpread(const Run& run, const Selection& selection, std::span<const trace::NodeId> kernels,
               v1::ListKernelsResponse& response);

}  // namespace opblame::api
