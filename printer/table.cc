#include "printer/table.h"

#include <algorithm>
#include <optional>

#include "printer/text.h"

namespace opblame::printer {
namespace {

constexpr int64_t kGap = 2;
constexpr int64_t kLeftOut = -1;

}  // namespace

Table::Table(std::vector<Column> columns)
    : columns_(std::move(columns)), widest_cells_(columns_.size()) {
  for (Column& column : columns_) column.heading = Escape(column.heading);
}

void Table::AddRow(std::vector<Cell> cells) {
  cells.resize(columns_.size());
  for (size_t index = 0; index < cells.size(); ++index) {
    const Cell& cell = cells_.emplace_back(Escape(cells[index].text), cells[index].style);
    widest_cells_[index] = std::max(widest_cells_[index], DisplayWidth(cell.text));
  }
  ++row_count_;
}

std::vector<int64_t> Table::FitColumns(int64_t width) const {
  std::vector<int64_t> widths(columns_.size(), kLeftOut);
  std::vector<int64_t> floors(columns_.size(), kLeftOut);
  int64_t excess = -kGap - width;
  for (size_t index = 0; index < columns_.size(); ++index) {
    const Column& column = columns_[index];
    if (column.drop_if_empty && widest_cells_[index] == 0) continue;
    const int64_t heading = DisplayWidth(column.heading);
    widths[index] = std::max(heading, widest_cells_[index]);
    floors[index] = column.shrink == Shrink::kNever
                        ? widths[index]
                        : std::max<int64_t>({heading, column.min_width, 1});
    excess += kGap + widths[index];
  }

  const auto slack = [&](size_t index) {
    return widths[index] * (columns_[index].shrink == Shrink::kReadily ? 2 : 1);
  };
  for (; excess > 0; --excess) {
    std::optional<size_t> victim;
    for (size_t index = 0; index < columns_.size(); ++index) {
      if (widths[index] <= floors[index]) continue;
      if (!victim || slack(index) >= slack(*victim)) victim = index;
    }
    if (!victim) break;
    --widths[*victim];
  }
  return widths;
}

Doc Table::RowDoc(const Cell* cells, const std::vector<int64_t>& widths) const {
  std::vector<Doc> parts;
  parts.reserve(2 * widths.size());
  int64_t padding = 0;  // Written only once text follows it.
  for (size_t index = 0; index < widths.size(); ++index) {
    if (widths[index] == kLeftOut) continue;
    const Cell& cell = cells[index];
    const std::string text = ShortenMiddle(cell.text, widths[index]);
    const int64_t spare = widths[index] - DisplayWidth(text);
    const int64_t before = columns_[index].alignment == Alignment::kRight ? spare : 0;
    padding += before;
    if (!text.empty()) {
      parts.push_back(Spaces(std::exchange(padding, 0)));
      parts.push_back(cell.style == Style::kPlain ? Verbatim(text)
                                                  : Styled(cell.style, Verbatim(text)));
    }
    padding += spare - before + kGap;
  }
  return Concat(std::move(parts));
}

Doc Table::ToDoc(int width) const {
  const std::vector<int64_t> widths = FitColumns(width);
  std::vector<Cell> headings;
  headings.reserve(columns_.size());
  for (const Column& column : columns_) headings.emplace_back(column.heading, Style::kHeading);

  std::vector<Doc> lines;
  lines.reserve(row_count_ + 1);
  if (Doc line = RowDoc(headings.data(), widths); !line.empty()) lines.push_back(std::move(line));
  for (size_t row = 0; row < row_count_; ++row) {
    lines.push_back(RowDoc(cells_.data() + row * columns_.size(), widths));
  }
  return Join(std::move(lines), HardLine());
}

}  // namespace opblame::printer
