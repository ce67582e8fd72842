#include "printer/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "printer/internal/ascii.h"

namespace opblame::printer {
namespace {

using internal::IsPrintableAscii;

constexpr int32_t kInvalid = -1;

struct CodePoint {
  int32_t value;  // kInvalid for a byte that is not UTF-8.
  size_t size;
};

CodePoint FirstCodePoint(std::string_view text) {
  int32_t value = kInvalid;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &value);
  return size > 0 ? CodePoint{value, static_cast<size_t>(size)} : CodePoint{kInvalid, 1};
}

// Whether `next`, in the grapheme that `first` begins, makes it one emoji.
bool MakesEmoji(int32_t first, int32_t next) {
  constexpr int32_t kEmojiSelector = 0xFE0F;
  constexpr int32_t kKeycap = 0x20E3;
  const bool is_key = first == '#' || first == '*' || (first >= '0' && first <= '9');
  if (is_key) return next == kKeycap;
  const unsigned kind = utf8proc_get_property(first)->boundclass;
  if (kind != UTF8PROC_BOUNDCLASS_EXTENDED_PICTOGRAPHIC &&
      kind != UTF8PROC_BOUNDCLASS_REGIONAL_INDICATOR) {
    return false;
  }
  const bool is_skin_tone = next >= 0x1F3FB && next <= 0x1F3FF;
  return next == kEmojiSelector || is_skin_tone || utf8proc_get_property(next)->boundclass == kind;
}

bool IsUnsafeBeyondAscii(int32_t value) {
  return value <= 0x9F || (value >= 0x2028 && value <= 0x202E) ||
         (value >= 0x2066 && value <= 0x2069);
}

void AppendEscapedByte(char byte, std::string& out) {
  constexpr std::string_view kNamed = "\n\r\t";
  if (const size_t index = kNamed.find(byte); index != std::string_view::npos) {
    out += {'\\', "nrt"[index]};
  } else {
    // Not format_to: Clang 19 cannot link it against a libfmt that GCC 12 built.
    out += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
  }
}

void AppendEscaped(std::string_view text, bool in_quotes, std::string& out) {
  while (!text.empty()) {
    size_t size = 1;
    if (IsPrintableAscii(text[0])) {
      if (in_quotes && (text[0] == '"' || text[0] == '\\')) out += '\\';
      out += text[0];
    } else if (const CodePoint point = FirstCodePoint(text); point.size == 1) {
      AppendEscapedByte(text[0], out);
    } else if (size = point.size; IsUnsafeBeyondAscii(point.value)) {
      out += fmt::format("\\u{:04x}", point.value);
    } else {
      out += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
}

}  // namespace

Grapheme TakeGrapheme(std::string_view& text) {
  if (IsPrintableAscii(text[0]) && (text.size() == 1 || IsPrintableAscii(text[1]))) {
    return {std::exchange(text, text.substr(1)).substr(0, 1), 1};
  }
  const CodePoint first = FirstCodePoint(text);
  size_t size = first.size;
  int width = first.value == kInvalid ? 1 : utf8proc_charwidth(first.value);
  bool is_emoji = false;
  int32_t state = 0;
  for (int32_t last = first.value; last != kInvalid && size < text.size();) {
    const CodePoint next = FirstCodePoint(text.substr(size));
    if (next.value == kInvalid || utf8proc_grapheme_break_stateful(last, next.value, &state)) break;
    is_emoji = is_emoji || MakesEmoji(first.value, next.value);
    width += utf8proc_charwidth(next.value);
    size += next.size;
    last = next.value;
  }
  const Grapheme grapheme = {text.substr(0, size), is_emoji ? 2 : width};
  text.remove_prefix(size);
  return grapheme;
}

int64_t DisplayWidth(std::string_view text) {
  if (IsPrintableAscii(text)) return std::ssize(text);
  int64_t width = 0;
  while (!text.empty()) {
    // The last of a run of ASCII may start a longer grapheme.
    for (; text.size() > 1 && IsPrintableAscii(text[0]) && IsPrintableAscii(text[1]); ++width) {
      text.remove_prefix(1);
    }
    width += TakeGrapheme(text).width;
  }
  return width;
}

std::string Escape(std::string_view text) {
  if (IsPrintableAscii(text)) return std::string(text);
  std::string escaped;
  AppendEscaped(text, /*in_quotes=*/false, escaped);
  return escaped;
}

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  AppendEscaped(text, /*in_quotes=*/true, quoted);
  quoted += '"';
  return quoted;
}

std::string QuoteBytes(std::string_view bytes) {
  const auto holds = [bytes](char byte) { return bytes.find(byte) != std::string_view::npos; };
  const char quote = holds('\'') && !holds('"') ? '"' : '\'';
  std::string quoted = {'b', quote};
  for (const char byte : bytes) {
    if (byte == quote || byte == '\\') quoted += '\\';
    if (IsPrintableAscii(byte)) {
      quoted += byte;
    } else {
      AppendEscapedByte(byte, quoted);
    }
  }
  quoted += quote;
  return quoted;
}

std::string_view Head(std::string_view text, int64_t width) {
  if (IsPrintableAscii(text)) return text.substr(0, std::max<int64_t>(width, 0));
  size_t size = 0;
  for (std::string_view rest = text; !rest.empty(); size = text.size() - rest.size()) {
    width -= TakeGrapheme(rest).width;
    if (width < 0) break;
  }
  return text.substr(0, size);
}

std::string_view Tail(std::string_view text, int64_t width) {
  if (IsPrintableAscii(text)) {
    return text.substr(text.size() - std::clamp<int64_t>(width, 0, std::ssize(text)));
  }
  for (int64_t kept = DisplayWidth(text); kept > width && !text.empty();) {
    kept -= TakeGrapheme(text).width;
  }
  return text;
}

std::string ShortenMiddle(std::string_view text, int64_t width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  if (width < 1) return "";
  const std::string_view head = Head(text, width / 2);
  return fmt::format("{}…{}", head, Tail(text, width - 1 - DisplayWidth(head)));
}

}  // namespace opblame::printer
