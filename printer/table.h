// Tables that fit the terminal.
//
//   Table table({{.heading = "kernel", .shrink = Shrink::kReadily},
//                {.heading = "time", .alignment = Alignment::kRight}});
//   table.AddRow({{"fused_add_relu_33", Style::kName}, "1.5 ms"});
//   Render(table.ToDoc(18))
//
//   kernel        time
//   fused…u_33  1.5 ms
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "printer/doc.h"
#include "printer/style.h"

namespace opblame::printer {

enum class Alignment : uint8_t { kLeft, kRight };

// Whether a column's cells may lose their middle to "…" when the table is too wide.
enum class Shrink : uint8_t {
  kNever,
  kReluctantly,  // Keeps twice the width of a column that shrinks readily.
  kReadily,
};

struct Column {
  std::string heading;
  Alignment alignment = Alignment::kLeft;
  Shrink shrink = Shrink::kNever;
  // It never shrinks below this, nor below its heading.
  int min_width = 8;
  // Leaves the column out if all of its cells are empty.
  bool drop_if_empty = false;
};

// Text on one line, which is escaped as a Doc's is.
struct Cell {
  // NOLINTBEGIN(google-explicit-constructor): text is a cell.
  Cell(std::string content = "", Style look = Style::kPlain)
      : text(std::move(content)), style(look) {}
  Cell(std::string_view content, Style look = Style::kPlain) : text(content), style(look) {}
  Cell(const char* content, Style look = Style::kPlain) : text(content), style(look) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  Style style;
};

class Table {
 public:
  explicit Table(std::vector<Column> columns);

  // Missing cells are empty, and cells past the last column are ignored.
  void AddRow(std::vector<Cell> cells);

  size_t row_count() const { return row_count_; }

  // The headings, unless all are empty, and then a line for each row. Columns are two spaces apart.
  // No line ends in padding, and there is no newline at the end.
  //
  // To fit `width`, the widest columns that may shrink do so first. If that is not enough, the
  // table overhangs.
  Doc ToDoc(int width) const;

 private:
  // The width of each column, or -1 if it is left out.
  std::vector<int64_t> FitColumns(int64_t width) const;
  Doc RowDoc(const Cell* cells, const std::vector<int64_t>& widths) const;

  std::vector<Column> columns_;
  std::vector<int64_t> widest_cells_;
  std::vector<Cell> cells_;  // Escaped, row by row.
  size_t row_count_ = 0;
};

}  // namespace opblame::printer
