#include "printer/source.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace opblame::printer {

struct Source::Contents {
  bool operator==(const Contents&) const = default;

  std::string name;
  std::string text;
  int64_t first_line;
  std::vector<size_t> line_offsets;
};

Source::Source(std::string name, std::string text, int64_t first_line) {
  std::vector<size_t> offsets;
  size_t offset = 0;
  do {
    offsets.push_back(offset);
    offset = std::min(text.find('\n', offset), text.size()) + 1;
  } while (offset < text.size());
  contents_ = std::make_shared<const Contents>(
      Contents{std::move(name), std::move(text), first_line, std::move(offsets)});
}

const std::string& Source::name() const { return contents_->name; }

std::string_view Source::text() const { return contents_->text; }

int64_t Source::LineAt(size_t offset) const {
  const std::vector<size_t>& offsets = contents_->line_offsets;
  return contents_->first_line + (std::ranges::upper_bound(offsets, offset) - offsets.begin() - 1);
}

size_t Source::LineOffset(int64_t number) const {
  const std::vector<size_t>& offsets = contents_->line_offsets;
  return offsets[std::clamp<int64_t>(number - contents_->first_line, 0, std::ssize(offsets) - 1)];
}

std::string_view Source::Line(int64_t number) const {
  std::string_view line = text().substr(LineOffset(number));
  line = line.substr(0, line.find('\n'));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool Source::operator==(const Source& other) const {
  return contents_ == other.contents_ || *contents_ == *other.contents_;
}

}  // namespace opblame::printer
