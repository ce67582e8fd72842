// Text as a terminal shows it: its width, and the characters that must not reach one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opblame::printer {

// The terminal columns that UTF-8 `text` takes. East Asian wide characters and whole emoji
// sequences take 2; combining marks and control characters 0; the rest, and invalid bytes, 1.
int64_t DisplayWidth(std::string_view text);

// What a reader sees as one character, such as a letter with its accents, or a flag.
struct Grapheme {
  std::string_view text;
  int width = 0;
};

// Removes the first grapheme from `text`, which must not be empty, and returns it.
Grapheme TakeGrapheme(std::string_view& text);

// `text` with all that could steer a terminal or pass for a line spelled out: control characters
// (`\n`, `\x1b`, `\u0085`), line separators and bidirectional overrides (`\u202e`), and bytes that
// are not UTF-8 (`\xff`). The result is valid UTF-8, and escaping it again changes nothing.
std::string Escape(std::string_view text);

// `text` as a string literal: in double quotes, escaped, and with `\"` and `\\`.
std::string Quote(std::string_view text);

// `bytes` as Python shows them: `b'a\x00'`.
std::string QuoteBytes(std::string_view bytes);

// The longest start, or end, of `text` that takes at most `width` columns. No grapheme is cut.
std::string_view Head(std::string_view text, int64_t width);
std::string_view Tail(std::string_view text, int64_t width);

// `text` in at most `width` columns, with "…" for what is cut from its middle.
//
//   ShortenMiddle("encoder.layer.11.output", 11) == "encod…utput"
std::string ShortenMiddle(std::string_view text, int64_t width);

}  // namespace opblame::printer
