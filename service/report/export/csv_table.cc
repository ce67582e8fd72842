#include "service/report/export/csv_table.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

namespace opblame::exporting {

std::string Cell(std::string_view text) {
  if (text.empty()) return std::string(kMissing);
  std::string cell(text);
  // A spreadsheet skips white space before it looks for a formula.
  const size_t first = cell.find_first_not_of(" \t\r\n");
  if (first != std::string::npos &&
      std::string_view("=+-@").find(cell[first]) != std::string_view::npos)
    cell.insert(cell.begin(), '\'');
  // Unlike find_first_of, this makes no call for each character.
  const auto needs_quotes = [](char at) {
    return at == ',' || at == '"' || at == '\r' || at == '\n';
  };
  if (std::ranges::none_of(cell, needs_quotes)) return cell;
  return '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
}

CsvTable::CsvTable(const parser::msprof::Capture& capture, const Sink& sink, std::string name,
                   std::string heading, size_t row_count, size_t first_row)
    : capture_(capture),
      name_(std::move(name)),
      heading_(std::move(heading)),
      is_sliced_(row_count > kRowsPerSlice),
      file_(sink, ""),
      next_row_(first_row) {}

TextFile& CsvTable::Row() {
  if (next_row_ % kRowsPerSlice == 0) {
    const std::string name =
        is_sliced_ ? fmt::format("{}_slice_{}", name_, next_row_ / kRowsPerSlice) : name_;
    file_.Close(StampedName(capture_, name, "csv")).IgnoreError();  // The last Close() has it.
    file_ << heading_ << '\n';
  }
  ++next_row_;
  return file_;
}

}  // namespace opblame::exporting
