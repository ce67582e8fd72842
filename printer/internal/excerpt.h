// One source line as a diagnostic shows it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace opblame::printer::internal {

struct Excerpt {
  std::string text;                   // Escaped, and with spaces for tabs.
  std::map<size_t, int64_t> columns;  // Where each of the points fell.
};

// Fits `line` to `width` columns, keeping what is near the byte offsets in `points`. With very many
// points, it overhangs. The time taken does not depend on the length of what is cut.
Excerpt MakeExcerpt(std::string_view line, const std::set<size_t>& points, int64_t width);

inline bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

// The nearest offset at or before, or at or after, `offset` that is not inside a UTF-8 character.
size_t CharacterBegin(std::string_view text, size_t offset);
size_t CharacterEnd(std::string_view text, size_t offset);

}  // namespace opblame::printer::internal
