// What the readers of text and JSON share.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/status.h>
#include <rapidjson/reader.h>

#include "parser/aoa/rules.h"

namespace opblame::parser::aoa {

// Iterative, so that deep nesting cannot overflow the stack.
inline constexpr unsigned kJsonFlags =
    rapidjson::kParseIterativeFlag | rapidjson::kParseTrailingCommasFlag;

// Refuses binary data, and turns lines that end in a lone CR into ones that end in LF.
absl::Status PrepareText(std::string_view file, std::string& text);

// The position after `text`, which starts at `position`.
Position Advance(Position position, std::string_view text);

absl::Status JsonError(std::string_view file, std::string_view text, rapidjson::ParseResult result);

}  // namespace opblame::parser::aoa
