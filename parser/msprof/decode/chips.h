// What differs between Ascend chips.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace opblame::parser::msprof {

// The family in which a device logs when its tasks start and end.
enum class TaskLog : uint8_t { kUnsupported, kStars };

struct Chip {
  std::string name;
  TaskLog task_log = TaskLog::kUnsupported;
};

Chip ChipOf(std::optional<int> platform_version);

}  // namespace opblame::parser::msprof
