// One of the vendor's CSV tables.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "parser/msprof/capture.h"
#include "service/export/text_file.h"

namespace opblame::exporting {

inline constexpr std::string_view kMissing = "N/A";

// A user's text as a cell: quoted where it must be, and with an apostrophe in front where a
// spreadsheet would run it as a formula. Empty text is kMissing.
std::string Cell(std::string_view text);

// Cell() of a capture's names, made once each.
class NameCells {
 public:
  explicit NameCells(const parser::msprof::Names& names) : names_(names), cells_(names.size()) {}

  std::string_view operator[](parser::msprof::NameId id) {
    if (cells_[id].empty()) cells_[id] = Cell(names_[id]);
    return cells_[id];
  }

 private:
  const parser::msprof::Names& names_;
  std::vector<std::string> cells_;
};

// Past a million rows, which is as many as Excel opens, it is written in numbered slices.
class CsvTable {
 public:
  CsvTable(const parser::msprof::Capture& capture, const Sink& sink, std::string name,
           std::string heading, size_t row_count);

  // Starts a row. Its writer ends it with '\n'.
  TextFile& Row();

  bool ok() const { return file_.ok(); }
  absl::Status Close() { return file_.Close(); }

 private:
  const parser::msprof::Capture& capture_;
  const std::string name_;
  const std::string heading_;
  const bool is_sliced_;
  TextFile file_;
  size_t written_count_ = 0;
};

absl::Status WriteOpSummary(const parser::msprof::Capture& capture, const Sink& sink);
absl::Status WriteOpStatistic(const parser::msprof::Capture& capture, const Sink& sink);
absl::Status WriteApiStatistic(const parser::msprof::Capture& capture, const Sink& sink);

}  // namespace opblame::exporting
