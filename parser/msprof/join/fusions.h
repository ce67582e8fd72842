#pragma once

#include <absl/status/status.h>

#include "parser/msprof/join/host_context.h"
#include "parser/msprof/join/models.h"

namespace opblame::parser::msprof {

// Fills Capture::fusions and Capture::originals, merging the records of each large fusion.
absl::Status ReadFusions(const HostContext& host, ModelIndex& models);

}  // namespace opblame::parser::msprof
