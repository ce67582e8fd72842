// Task ids have 16 bits, so a busy stream uses each many times. Both sides record a flip when the
// id wraps round, and a task's batch says which use of its id it is.
#pragma once

#include <cstdint>
#include <vector>

#include "parser/msprof/capture.h"

namespace opblame::parser::msprof {

struct Flip {
  static constexpr uint16_t kStreamDestroyed = UINT16_MAX;

  int64_t time_ns = 0;
  uint16_t device = 0;
  uint16_t stream = 0;
  uint16_t number = 0;  // Counts the stream's wraps, or is kStreamDestroyed.
  uint16_t task = 0;    // The flip's own id: not 0 if other threads took the first ids.
};

// One stream as the host saw it, or as the device did. Both lists are in order of time.
struct StreamSide {
  std::vector<Task*> tasks;
  std::vector<Flip> flips;
};

// Sets every task's batch, alike on both sides. Merely counting flips would pair every later task
// with the wrong operator if one were lost, so this goes by their numbers, and by the ids
// themselves where a flip is missing. Returns how many were missing.
int AssignBatches(const StreamSide& host, const StreamSide& device);

}  // namespace opblame::parser::msprof
