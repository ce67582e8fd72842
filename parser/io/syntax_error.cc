#include "parser/io/syntax_error.h"

#include <algorithm>

#include <fmt/core.h>

namespace opblame::parser {

absl::Status SyntaxError(std::string_view file_name, std::string_view text, size_t offset,
                         std::string_view cause) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return absl::InvalidArgumentError(
      fmt::format("{}:{}:{}: {}", file_name, std::ranges::count(before, '\n') + 1,
                  std::ranges::count_if(line, starts_character) + 1, cause));
}

}  // namespace opblame::parser
