// From the runtime's task records to launches that know their operator and model.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "parser/msprof/join/batches.h"
#include "parser/msprof/join/host_context.h"
#include "parser/msprof/join/models.h"
#include "parser/msprof/join/spans.h"

namespace opblame::parser::msprof {

// Fills Capture::launches and Capture::kernels, and returns the host's flips.
absl::StatusOr<std::vector<Flip>> ReadLaunches(const HostContext& host, Spans& spans,
                                               ModelIndex& models);

}  // namespace opblame::parser::msprof
