#include "parser/msprof/chips.h"

#include <fmt/core.h>

namespace opblame::parser::msprof {

Chip ChipOf(std::optional<int> platform_version) {
  if (!platform_version) return {"unknown chip"};
  const std::string unnamed = fmt::format("Ascend platform {}", *platform_version);
  switch (*platform_version) {
    case 0:
      return {"Ascend310"};
    case 1:
      return {"Ascend910A", TaskLog::kHwts};
    case 2:
    case 3:
      return {unnamed, TaskLog::kHwts};
    case 4:
      return {"Ascend310P", TaskLog::kHwts};
    case 5:
      return {"Ascend910B", TaskLog::kStars, true};
    case 7:
      return {"Ascend310B", TaskLog::kStars};
    case 8:
    case 11:
      return {unnamed, TaskLog::kStars};
    case 15:
      return {"Ascend950"};
    default:
      return {unnamed};
  }
}

}  // namespace opblame::parser::msprof
