#include "parser/python/internal/scanner.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "parser/io/syntax_error.h"

namespace opblame::parser::internal {
namespace {

bool StartsName(char byte) {
  return absl::ascii_isalpha(byte) || byte == '_' || (byte & 0x80) != 0;
}

bool ContinuesName(char byte) {
  return StartsName(byte) || absl::ascii_isdigit(byte) || byte == '.';
}

// The length of the real or imaginary number that `text` starts with, or 0.
size_t NumberLength(std::string_view text) {
  double ignored = 0;  // An integer too large for a double is still read to its end.
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), ignored).ptr;
  const size_t length = end - text.data();
  return length > 0 && text.substr(length).starts_with('j') ? length + 1 : length;
}

// The length of the complex number, such as "(1+2j)", that `text` starts with, or 0.
size_t ComplexLength(std::string_view text) {
  const size_t sign = 1 + NumberLength(text.substr(1));
  if (sign == 1 || sign == text.size() || (text[sign] != '+' && text[sign] != '-')) return 0;
  const size_t end = sign + 1 + NumberLength(text.substr(sign + 1));
  return text.substr(end - 1).starts_with("j)") ? end + 1 : 0;
}

void AppendCodePoint(uint32_t value, std::string& text) {
  std::array<uint8_t, 4> bytes;
  const auto size = utf8proc_encode_char(static_cast<int32_t>(value), bytes.data());
  text.append(bytes.begin(), bytes.begin() + size);
}

}  // namespace

void Scanner::Fail(size_t offset, std::string_view cause) {
  if (status_.ok()) status_ = SyntaxError(file_name_, text_, offset, cause);
  offset_ = text_.size();
}

void Scanner::FailExpecting(std::string_view what) {
  std::string found = "the end of the input";
  if (!AtEnd()) {
    const auto byte = static_cast<uint8_t>(text_[offset_]);
    found = absl::ascii_isgraph(byte) ? fmt::format("'{}'", text_[offset_])
                                      : fmt::format("the byte 0x{:02x}", byte);
  }
  Fail(offset_, fmt::format("expected {}, but found {}", what, found));
}

size_t Scanner::SkipSpace() {
  while (offset_ < text_.size() && absl::ascii_isspace(text_[offset_])) ++offset_;
  return offset_;
}

bool Scanner::Take(char punctuation) {
  if (AtEnd() || text_[offset_] != punctuation) return false;
  ++offset_;
  return true;
}

std::string_view Scanner::TakeUpTo(size_t end) {
  const size_t begin = std::exchange(offset_, end);
  return text_.substr(begin, end - begin);
}

std::string_view Scanner::TakeName() {
  if (AtEnd() || !StartsName(text_[offset_])) return {};
  size_t end = offset_;
  while (end < text_.size() && ContinuesName(text_[end])) ++end;
  return TakeUpTo(end);
}

std::string_view Scanner::TakeKeyword() {
  const size_t begin = SkipSpace();
  if (const std::string_view name = TakeName(); !name.empty() && Take('=')) return name;
  offset_ = begin;
  return {};
}

std::string_view Scanner::TakeNumber() {
  const std::string_view rest = text_.substr(SkipSpace());
  return TakeUpTo(offset_ + (rest.starts_with('(') ? ComplexLength(rest) : NumberLength(rest)));
}

std::string Scanner::TakeString(bool is_bytes) {
  const size_t begin = SkipSpace();
  const char quote = text_[offset_++];
  std::string value;
  while (offset_ < text_.size() && text_[offset_] != '\n') {
    const char byte = text_[offset_++];
    if (byte == quote) return value;
    if (byte != '\\') {
      value += byte;
    } else if (offset_ < text_.size()) {
      TakeEscape(is_bytes, value);
    }
  }
  Fail(begin, "this string has no closing quote");
  return value;
}

void Scanner::TakeEscape(bool is_bytes, std::string& value) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  const size_t backslash = offset_ - 1;
  const char letter = text_[offset_++];
  if (const size_t index = kLetters.find(letter); index != std::string_view::npos) {
    value += kMeanings[index];
    return;
  }
  if (letter != 'x' && (is_bytes || (letter != 'u' && letter != 'U'))) {
    return Fail(backslash, "unknown escape sequence");
  }
  const int length = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
  const std::string_view digits = TakeUpTo(std::min(offset_ + length, text_.size()));
  uint32_t number = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number, 16).ptr;
  if (end - digits.data() != length) {
    return Fail(backslash, fmt::format("\\{} needs {} hexadecimal digits", letter, length));
  }
  if (number > 0x10FFFF) return Fail(backslash, "this code point is beyond Unicode");
  if (is_bytes) return value.push_back(static_cast<char>(number));
  AppendCodePoint(number, value);
}

std::string_view Scanner::TakeBracketed() {
  constexpr std::string_view kOpeners = "([{";
  constexpr std::string_view kClosers = ")]}";
  const size_t begin = SkipSpace();
  std::string closers;
  while (!AtEnd()) {
    const char byte = text_[offset_];
    if (byte == '\'' || byte == '"') {
      TakeString(/*is_bytes=*/false);
      continue;
    }
    if (const size_t index = kOpeners.find(byte); index != std::string_view::npos) {
      closers += kClosers[index];
    } else if (kClosers.find(byte) != std::string_view::npos) {
      if (byte != closers.back()) break;
      closers.pop_back();
    }
    ++offset_;
    if (closers.empty()) return text_.substr(begin, offset_ - begin);
  }
  FailExpecting(fmt::format("'{}'", closers.back()));
  return {};
}

}  // namespace opblame::parser::internal
