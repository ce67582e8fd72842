#include "parser/aoa/formats/text_input.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>

namespace opblame::parser::aoa {

absl::Status PrepareText(std::string_view file, std::string& text) {
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    return absl::InvalidArgumentError(
        fmt::format("{}: byte {} is zero, so this is not UTF-8 text", file, zero));
  }
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n' && text[at + 1] != '\r') text[at] = '\n';
  }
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

absl::Status ErrorAt(std::string_view file, std::string_view text, size_t offset,
                     std::string_view cause) {
  const Position position = Advance({}, text.substr(0, offset));
  return absl::InvalidArgumentError(
      fmt::format("{}:{}:{}: {}", file, position.line, position.column, cause));
}

absl::Status JsonError(std::string_view file, std::string_view text,
                       rapidjson::ParseResult result) {
  const bool is_python = result.Offset() < text.size() && text[result.Offset()] == '\'';
  return ErrorAt(file, text, result.Offset(),
                 fmt::format("not valid JSON: {}",
                             is_python ? "strings need double quotes; write it with json.dump"
                                       : rapidjson::GetParseError_En(result.Code())));
}

}  // namespace opblame::parser::aoa
