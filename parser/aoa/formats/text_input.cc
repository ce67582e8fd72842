#include "parser/aoa/formats/text_input.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>

#include "parser/io/syntax_error.h"
#include "parser/io/text.h"

namespace opblame::parser::aoa {

absl::Status PrepareText(std::string_view file, std::string& text) {
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    return absl::InvalidArgumentError(fmt::format(
        "{}: byte {} is zero, so this is not UTF-8 text; give a text file, saved as UTF-8", file,
        zero));
  }
  NormalizeNewlines(text);
  return absl::OkStatus();
}

Position Advance(Position position, std::string_view text) {
  for (const char byte : text) {
    if (byte == '\n') {
      position = {position.line + 1, 1};
    } else if ((byte & 0xC0) != 0x80) {
      ++position.column;
    }
  }
  return position;
}

absl::Status JsonError(std::string_view file, std::string_view text,
                       rapidjson::ParseResult result) {
  const bool is_python = result.Offset() < text.size() && text[result.Offset()] == '\'';
  return SyntaxError(file, text, result.Offset(),
                     fmt::format("not valid JSON: {}",
                                 is_python ? "strings need double quotes; write it with json.dump"
                                           : rapidjson::GetParseError_En(result.Code())));
}

}  // namespace opblame::parser::aoa
