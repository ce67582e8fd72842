#include "parser/io/text.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>

#include <fmt/core.h>

#include "parser/io/stream.h"

namespace opblame::parser {
namespace {

// The size of the first character, or 0 if it is not valid UTF-8.
size_t CharacterSize(std::string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0x80) return 1;
  utf8proc_int32_t code_point = 0;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  return std::max<utf8proc_ssize_t>(utf8proc_iterate(bytes, std::ssize(text), &code_point), 0);
}

absl::Status TooLarge(const File& file, uint64_t max_bytes) {
  return absl::ResourceExhaustedError(
      fmt::format("{} holds more than the limit of {} bytes", file.name(), max_bytes));
}

// Holds none of it, so that a small file that inflates without end takes no memory.
absl::StatusOr<uint64_t> DecompressedSize(const File& file, uint64_t max_bytes) {
  Stream stream(file);
  std::string scrap(64 << 10, '\0');
  for (uint64_t size = 0; size <= max_bytes;) {
    const absl::StatusOr<size_t> count = stream.Read(scrap);
    if (!count.ok()) return count.status();
    if (*count == 0) return size;
    size += *count;
  }
  return TooLarge(file, max_bytes);
}

absl::StatusOr<std::string> ReadDecompressed(const File& file, uint64_t max_bytes) {
  constexpr size_t kBytesHeldUnmeasured = 32 << 20;
  if (file.size() > max_bytes) return TooLarge(file, max_bytes);
  Stream stream(file);
  // One spare byte finds the end of a plain file without growing the string.
  std::string bytes(file.size() + 1, '\0');
  for (size_t size = 0; size <= max_bytes;) {
    if (size == bytes.size()) {
      const absl::StatusOr<uint64_t> wanted =
          size < kBytesHeldUnmeasured ? 2 * size : DecompressedSize(file, max_bytes);
      if (!wanted.ok()) return wanted.status();
      bytes.resize(std::clamp<uint64_t>(*wanted, size, max_bytes) + 1);
    }
    const absl::StatusOr<size_t> count = stream.Read(std::span(bytes).subspan(size));
    if (!count.ok()) return count.status();
    if (*count == 0) {
      bytes.resize(size);
      return bytes;
    }
    size += *count;
  }
  return TooLarge(file, max_bytes);
}

}  // namespace

absl::StatusOr<std::string> ReadText(const File& file, uint64_t max_bytes) {
  absl::StatusOr<std::string> bytes = ReadDecompressed(file, max_bytes);
  if (!bytes.ok()) return bytes;
  if (bytes->starts_with("\xFF\xFE") || bytes->starts_with("\xFE\xFF")) {
    absl::StatusOr<std::string> text = ToUtf8(*std::move(bytes), "UTF-16");
    if (text.ok()) return text;
    return absl::InvalidArgumentError(
        fmt::format("{}: {}; save it as UTF-8", file.name(), std::string(text.status().message())));
  }
  if (bytes->starts_with("\xEF\xBB\xBF")) bytes->erase(0, 3);
  return bytes;
}

bool IsValidUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t size = CharacterSize(text);
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

absl::StatusOr<std::string> ToUtf8(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return absl::UnimplementedError(fmt::format("this system cannot convert {}", encoding));
  }
  std::string text(2 * bytes.size(), '\0');
  char* input = bytes.data();
  char* output = text.data();
  size_t input_left = bytes.size();
  size_t output_left = text.size();
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  if (input_left != 0) {
    return absl::InvalidArgumentError(
        fmt::format("byte {} is not {}", bytes.size() - input_left, encoding));
  }
  text.resize(text.size() - output_left);
  return text;
}

std::string ToValidUtf8(std::string_view text) {
  if (IsValidUtf8(text)) return std::string(text);
  std::string valid;
  while (!text.empty()) {
    const size_t size = CharacterSize(text);
    valid += size > 0 ? std::string(text.substr(0, size))
                      : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return valid;
}

void NormalizeNewlines(std::string& text) {
  for (size_t begin = text.find('\r'); begin != std::string::npos;) {
    const size_t end = std::min(text.find_first_not_of('\r', begin), text.size());
    if (text[end] != '\n') std::fill_n(&text[begin], end - begin, '\n');
    begin = text.find('\r', end);
  }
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
