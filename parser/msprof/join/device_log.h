// From a device's start and end marks to runs.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/problems.h"
#include "parser/msprof/capture.h"
#include "parser/msprof/decode/side_files.h"
#include "parser/msprof/join/batches.h"
#include "parser/msprof/layout.h"

namespace opblame::parser::msprof {

struct DeviceContext {
  const Folder& folder;
  const Chip& chip;
  const Clock& clock;
  bool has_expanded_ids;
  Problems& problems;
};

struct DeviceLog {
  std::vector<TaskRun> runs;  // By start time, with neither batch nor launch yet.
  std::vector<Flip> flips;
};

// The size of the device's task log. 0 if it has none.
uint64_t TaskLogSize(const Folder& folder, const Chip& chip);

absl::StatusOr<DeviceLog> ReadDeviceLog(const DeviceContext& device);

}  // namespace opblame::parser::msprof
