#pragma once

#include <span>
#include <string>
#include <string_view>

namespace opblame::cli {

// Whether line `number`, from 1, can be a statement of `function`, such as "Block.__call__". It is
// all that tells an edited file from the recorded one where a profile has no source text.
bool CanBeInFunction(std::span<const std::string> lines, size_t number, std::string_view function);

}  // namespace opblame::cli
