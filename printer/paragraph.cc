#include <string_view>
#include <utility>
#include <vector>

#include "printer/doc.h"
#include "printer/text.h"

namespace opblame::printer {
namespace {

constexpr std::string_view kSpace = " \t\r\n\v\f";

// Chinese and Japanese have no spaces, and break between any two characters but next to these.
bool MayBreakBetween(const Grapheme& before, const Grapheme& after) {
  constexpr std::string_view kNeverLast = "（［｛〈《「『【";
  constexpr std::string_view kNeverFirst = "）］｝〉》」』】、。，．：；！？ー";
  const auto is_unspaced = [](const Grapheme& grapheme) {
    const bool is_hangul = grapheme.text >= "\uAC00" && grapheme.text < "\uD7A4";
    return grapheme.width == 2 && !is_hangul;
  };
  return is_unspaced(before) && is_unspaced(after) &&
         kNeverLast.find(before.text) == std::string_view::npos &&
         kNeverFirst.find(after.text) == std::string_view::npos;
}

void AddWord(std::string_view word, std::vector<Doc>& parts) {
  Grapheme before;
  for (std::string_view rest = word; !rest.empty();) {
    const size_t offset = word.size() - rest.size();
    const Grapheme after = TakeGrapheme(rest);
    if (MayBreakBetween(before, after)) {
      parts.emplace_back(word.substr(0, offset));
      parts.push_back(SoftLine());
      word.remove_prefix(offset);
    }
    before = after;
  }
  parts.emplace_back(word);
}

}  // namespace

Doc Paragraph(std::string_view text) {
  std::vector<Doc> parts;
  for (size_t begin = text.find_first_not_of(kSpace); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(kSpace, begin);
    if (!parts.empty()) parts.push_back(Line());
    AddWord(text.substr(begin, end - begin), parts);
    begin = text.find_first_not_of(kSpace, end);
  }
  return Fill(std::move(parts));
}

}  // namespace opblame::printer
