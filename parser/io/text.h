// Text files as people save them.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "parser/io/file.h"

namespace opblame::parser {

// The file's text in UTF-8. Gzip is undone, a byte-order mark is removed, and UTF-16 that has one
// is converted. Other bytes are kept as they are. Past `max_bytes` it is RESOURCE_EXHAUSTED.
absl::StatusOr<std::string> ReadText(const File& file, uint64_t max_bytes = uint64_t{1} << 31);

// The encoding that a text's first bytes declare. With no mark it is UTF-8.
struct ByteOrderMark {
  std::string encoding;
  size_t size;
};
ByteOrderMark ByteOrderMarkOf(std::string_view bytes);

bool IsValidUtf8(std::string_view text);

// `bytes` converted from `encoding`, such as "GB18030". The error gives the byte at fault.
absl::StatusOr<std::string> ToUtf8(std::string bytes, const char* encoding);

// `text` with each byte that is not part of valid UTF-8 spelled out, as in "\xff".
std::string ToValidUtf8(std::string_view text);

// Turns the lone CRs of old Mac files into LFs. Offsets stay as they are.
void NormalizeNewlines(std::string& text);

// Removes the first line from `text`, and returns it without its LF or CRLF.
std::string_view TakeLine(std::string_view& text);

// `text` without ASCII white space at either end.
std::string_view Trim(std::string_view text);

// The number that the whole of `text` spells, if it does and `Number` can hold it.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace opblame::parser
