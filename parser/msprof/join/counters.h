// Gives each run what its cores counted.
#pragma once

#include <absl/status/status.h>

#include "parser/msprof/capture.h"
#include "parser/msprof/join/device_log.h"

namespace opblame::parser::msprof {

// From ffts_profile. A record belongs to the run of its task that holds its end tick.
absl::Status ReadTimedCounters(const DeviceContext& context, Device& device);

// From aicore, which has no ticks: a task's records go to its runs on the AI Core in turn. The runs
// must have their launches.
absl::Status ReadOrderedCounters(const DeviceContext& context, const Capture& capture,
                                 Device& device);

}  // namespace opblame::parser::msprof
