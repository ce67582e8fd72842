// What a mistyped command, option or choice was meant to be.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace opblame::cli {

// "; did you mean `--top`?", or "" if no candidate is near. Letter case, leading hyphens and a
// command's group do not count, and the start of a candidate is near it.
std::string Suggestion(std::string_view written, std::span<const std::string> candidates);

}  // namespace opblame::cli
