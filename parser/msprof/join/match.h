// The join itself: which launch did each run on a device come from?
#pragma once

#include <span>
#include <string_view>

#include "parser/msprof/capture.h"
#include "parser/msprof/join/batches.h"

namespace opblame::parser::msprof {

struct MatchInput {
  std::string_view folder_name;  // The device's, for problems.
  std::span<const Flip> host_flips;
  std::span<const Flip> device_flips;
  bool driver_reports_flips;
};

// Sets the batch of the device's launches and runs, and each run's launch.
void MatchRuns(const MatchInput& input, Capture& capture, Device& device);

}  // namespace opblame::parser::msprof
