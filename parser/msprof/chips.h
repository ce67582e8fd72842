// What differs between Ascend chips.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace opblame::parser::msprof {

// The family in which a device logs when its tasks start and end.
enum class TaskLog : uint8_t { kUnsupported, kStars, kHwts };

struct Chip {
  std::string name;
  TaskLog task_log = TaskLog::kUnsupported;
  bool has_vector_cores = false;  // Apart from its cube cores, with counters of their own.
};

Chip ChipOf(std::optional<int> platform_version);

}  // namespace opblame::parser::msprof
