#include "printer/internal/excerpt.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "printer/text.h"

namespace opblame::printer::internal {
namespace {

constexpr std::string_view kCut = "...";
constexpr int64_t kCutWidth = kCut.size();
constexpr int64_t kMinStretchWidth = 11;
constexpr int kMaxContinuationBytes = 3;

// The text between two points, or between a point and an end of the line.
struct Stretch {
  std::string text;
  int64_t width;
};

Stretch Show(std::string_view bytes, int64_t max_width) {
  // Generous enough for emoji sequences. It keeps a megabyte of minified text from being measured.
  const auto enough = static_cast<size_t>(16 * max_width);
  std::string text;
  const auto append = [&text](std::string_view part) {
    for (const char byte : part) text.append(byte == '\t' ? 4 : 1, byte == '\t' ? ' ' : byte);
  };
  if (bytes.size() > 3 * enough) {
    append(bytes.substr(0, CharacterBegin(bytes, enough)));
    append(kCut);
    bytes.remove_prefix(CharacterBegin(bytes, bytes.size() - enough));
  }
  append(bytes);
  text = Escape(text);
  const int64_t width = DisplayWidth(text);
  return {std::move(text), width};
}

// `stretch` in `width` columns, `tail` of which come from its end.
void Cut(Stretch& stretch, int64_t width, int64_t tail) {
  if (stretch.width <= width) return;
  stretch.text = fmt::format("{}{}{}", Head(stretch.text, width - kCutWidth - tail), kCut,
                             Tail(stretch.text, tail));
  stretch.width = DisplayWidth(stretch.text);
}

int64_t WidthIfCapped(const std::vector<Stretch>& stretches, int64_t cap) {
  int64_t width = 0;
  for (const Stretch& stretch : stretches) width += std::min(stretch.width, cap);
  return width;
}

void Fit(std::vector<Stretch>& stretches, int64_t width) {
  if (WidthIfCapped(stretches, width + 1) <= width) return;
  if (stretches.size() == 1) return Cut(stretches.front(), width, 0);
  // Bringing the first point well to the left leaves room for the labels' messages.
  const int64_t lead = std::max(width / 3, kMinStretchWidth);
  Cut(stretches.front(), lead, lead - kCutWidth);

  int64_t cap = kMinStretchWidth;
  for (int64_t step = width; step > 0; step /= 2) {
    while (cap + step <= width && WidthIfCapped(stretches, cap + step) <= width) cap += step;
  }
  Cut(stretches.front(), cap, cap - kCutWidth);
  Cut(stretches.back(), cap, 0);
  for (Stretch& stretch : stretches) Cut(stretch, cap, (cap - kCutWidth) / 2);
}

}  // namespace

Excerpt MakeExcerpt(std::string_view line, const std::set<size_t>& points, int64_t width) {
  width = std::max(width, kMinStretchWidth);
  std::vector<Stretch> stretches;
  size_t begin = 0;
  for (const size_t point : points) {
    stretches.push_back(Show(line.substr(begin, point - begin), width));
    begin = point;
  }
  stretches.push_back(Show(line.substr(begin), width));
  Fit(stretches, width);

  Excerpt excerpt;
  int64_t column = 0;
  auto point = points.begin();
  for (const Stretch& stretch : stretches) {
    excerpt.text += stretch.text;
    column += stretch.width;
    if (point != points.end()) excerpt.columns[*point++] = column;
  }
  return excerpt;
}

size_t CharacterBegin(std::string_view text, size_t offset) {
  for (int step = 0; step < kMaxContinuationBytes; ++step) {
    if (offset > 0 && offset < text.size() && ContinuesCharacter(text[offset])) --offset;
  }
  return offset;
}

size_t CharacterEnd(std::string_view text, size_t offset) {
  for (int step = 0; step < kMaxContinuationBytes; ++step) {
    if (offset < text.size() && ContinuesCharacter(text[offset])) ++offset;
  }
  return offset;
}

}  // namespace opblame::printer::internal
