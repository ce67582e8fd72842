#include "parser/io/text.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>

#include <fmt/core.h>

#include "parser/io/stream.h"

namespace opblame::parser {
namespace {

absl::StatusOr<std::string> FromUtf16(std::string bytes, std::string_view file_name) {
  std::string text(2 * bytes.size(), '\0');
  char* input = bytes.data();
  char* output = text.data();
  size_t input_left = bytes.size();
  size_t output_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  if (input_left != 0) {
    return absl::InvalidArgumentError(fmt::format("{}: byte {} is not UTF-16; save it as UTF-8",
                                                  file_name, bytes.size() - input_left));
  }
  text.resize(text.size() - output_left);
  return text;
}

absl::StatusOr<std::string> ReadDecompressed(const File& file, uint64_t max_bytes) {
  Stream stream(file);
  // One spare byte finds the end of a plain file without growing the string.
  std::string bytes(std::min(file.size(), max_bytes) + 1, '\0');
  size_t size = 0;
  while (size <= max_bytes) {
    if (size == bytes.size()) bytes.resize(std::min(2 * size, max_bytes + 1));
    const absl::StatusOr<size_t> count = stream.Read(std::span(bytes).subspan(size));
    if (!count.ok()) return count.status();
    if (*count == 0) {
      bytes.resize(size);
      return bytes;
    }
    size += *count;
  }
  return absl::ResourceExhaustedError(
      fmt::format("{} holds more than the limit of {} bytes", file.name(), max_bytes));
}

}  // namespace

absl::StatusOr<std::string> ReadText(const File& file, uint64_t max_bytes) {
  absl::StatusOr<std::string> bytes = ReadDecompressed(file, max_bytes);
  if (!bytes.ok()) return bytes;
  if (bytes->starts_with("\xFF\xFE") || bytes->starts_with("\xFE\xFF")) {
    return FromUtf16(*std::move(bytes), file.name());
  }
  if (bytes->starts_with("\xEF\xBB\xBF")) bytes->erase(0, 3);
  return bytes;
}

std::string ToValidUtf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    return std::string(text);
  }
  std::string valid;
  while (!text.empty()) {
    utf8proc_int32_t code_point = 0;
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    const utf8proc_ssize_t size = utf8proc_iterate(bytes, std::ssize(text), &code_point);
    valid += size > 0 ? std::string(text.substr(0, size)) : fmt::format("\\x{:02x}", *bytes);
    text.remove_prefix(size > 0 ? size : 1);
  }
  return valid;
}

std::string_view TakeLine(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\v\f";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace opblame::parser
