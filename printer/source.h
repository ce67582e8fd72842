// Source text for diagnostics to quote.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace opblame::printer {

// A named text with an index of its lines. Make one for each file and copy it into every span:
// copies are cheap, and threads may share them.
class Source {
 public:
  // `text` may be an excerpt, which starts at line `first_line` of the file.
  explicit Source(std::string name = "", std::string text = "", int64_t first_line = 1);

  const std::string& name() const;
  std::string_view text() const;

  // The number of the line that holds the byte at `offset`. The end of the text, and anything past
  // it, lies on the last line; a final newline does not start another.
  int64_t LineAt(size_t offset) const;

  // A line without its LF or CRLF, as a part of text(). A number out of range gives the nearest.
  std::string_view Line(int64_t number) const;

  // The offset of the first byte of Line(number).
  size_t LineOffset(int64_t number) const;

  // Whether the name, the text and the first line are the same.
  bool operator==(const Source& other) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

// The bytes from `begin` up to `end`. An empty span points at the character at `begin`. A span that
// leaves the text is clamped, and one that cuts a character is widened.
struct Span {
  Source source;
  size_t begin = 0;
  size_t end = 0;
};

}  // namespace opblame::printer
