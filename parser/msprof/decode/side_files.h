// The small text files beside the records: which chip, and how to read its clocks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "parser/io/problems.h"
#include "parser/msprof/events.h"
#include "parser/msprof/layout.h"

namespace opblame::parser::msprof {

// Turns a counter's ticks into nanoseconds.
struct Clock {
  uint64_t origin_tick = 0;
  int64_t origin_ns = 0;
  double ns_per_tick = 1;

  // The difference is signed: a model can be loaded before collection starts.
  int64_t TimeOf(uint64_t tick) const {
    return origin_ns + DurationOf(static_cast<int64_t>(tick - origin_tick));
  }

  // Rounded, and bounded so that no sum with a time overflows, whatever the ticks.
  int64_t DurationOf(int64_t ticks) const {
    const double ns = std::clamp(static_cast<double>(ticks) * ns_per_tick, -1e18, 1e18);
    return static_cast<int64_t>(ns + std::copysign(0.5, ns));
  }
};

// What one folder's side files say. What they leave out is absent, or empty.
struct SideInfo {
  std::optional<int> platform_version;
  bool driver_reports_flips = false;
  std::optional<int> rank;
  std::string host_name;
  std::string host_id;
  uint32_t process_id = 0;
  CoreSetup cube;
  CoreSetup vector;
  std::optional<int64_t> start_ns;  // Present only if the clocks give epoch time.
  Clock host_clock;
  std::optional<Clock> device_clock;
};

// Requires nothing: a file that is missing or damaged is a problem, and costs only what it held.
SideInfo ReadSideFiles(const Folder& folder, bool is_device, Problems& problems);

// The size that a slice's ".done" note gives, if it can be read.
std::optional<uint64_t> SizeWhenClosed(const File& done);

}  // namespace opblame::parser::msprof
