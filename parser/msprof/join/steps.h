#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "parser/msprof/join/device_log.h"

namespace opblame::parser::msprof {

// The iterations that the device marked, by end time.
absl::StatusOr<std::vector<Step>> ReadSteps(const DeviceContext& device);

}  // namespace opblame::parser::msprof
