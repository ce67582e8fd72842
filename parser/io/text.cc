#include "parser/io/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include <fmt/core.h>
#include <unicode/ucnv.h>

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
  const ByteOrderMark mark = ByteOrderMarkOf(*bytes);
  if (mark.encoding == "UTF-8") return std::move(bytes->erase(0, mark.size));
  absl::StatusOr<std::string> text = ToUtf8(*std::move(bytes), mark.encoding.c_str());
  if (text.ok()) return std::move(text->erase(0, ByteOrderMarkOf(*text).size));
  return absl::InvalidArgumentError(
      fmt::format("{}: {}; save it as UTF-8", file.name(), std::string(text.status().message())));
}

ByteOrderMark ByteOrderMarkOf(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 8);
  UErrorCode error = U_ZERO_ERROR;
  int32_t size = 0;
  const char* encoding =
      ucnv_detectUnicodeSignature(head.data(), static_cast<int32_t>(head.size()), &size, &error);
  return {encoding != nullptr ? encoding : "UTF-8", static_cast<size_t>(size)};
}

bool IsValidUtf8(std::string_view text) {
  // Nearly all text is ASCII, which a loop without branches finds many bytes at a time.
  if (std::reduce(text.begin(), text.end(), '\0', std::bit_or<char>()) >> 7 == 0) return true;
  while (!text.empty()) {
    const size_t size = CharacterSize(text);
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

absl::StatusOr<std::string> ToUtf8(std::string bytes, const char* encoding) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::LocalUConverterPointer from(ucnv_open(encoding, &error));
  const icu::LocalUConverterPointer to(ucnv_open("UTF-8", &error));
  ucnv_setToUCallBack(from.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &error);
  if (U_FAILURE(error)) {
    return absl::UnimplementedError(fmt::format("this system cannot convert {}", encoding));
  }
  std::string text(std::min<size_t>(3 * bytes.size(), INT32_MAX), '\0');
  const char* input = bytes.data();
  char* output = text.data();
  ucnv_convertEx(to.getAlias(), from.getAlias(), &output, output + text.size(), &input,
                 input + bytes.size(), nullptr, nullptr, nullptr, nullptr, true, true, &error);
  if (error == U_BUFFER_OVERFLOW_ERROR || error == U_ILLEGAL_ARGUMENT_ERROR) {
    return absl::ResourceExhaustedError("the text is longer than the limit of 2 GiB");
  }
  if (U_FAILURE(error)) {
    std::array<char, 32> invalid{};
    int8_t count = invalid.size();
    error = U_ZERO_ERROR;
    ucnv_getInvalidChars(from.getAlias(), invalid.data(), &count, &error);
    return absl::InvalidArgumentError(
        fmt::format("byte {} is not {}", input - bytes.data() - count, encoding));
  }
  text.resize(output - text.data());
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
