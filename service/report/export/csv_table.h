// One of the vendor's CSV tables.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "parser/msprof/capture.h"
#include "service/report/export/text_file.h"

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

// As many as Excel opens. A longer table is written in numbered slices.
inline constexpr size_t kRowsPerSlice = 1'000'000;

class CsvTable {
 public:
  // `row_count` is the whole table's. `first_row` is where a slice starts.
  CsvTable(const parser::msprof::Capture& capture, const Sink& sink, std::string name,
           std::string heading, size_t row_count, size_t first_row = 0);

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
  size_t next_row_;
};

// Writes some files that no other job does.
using CsvJob = std::function<absl::Status()>;

// A job for each slice of a long table, so that threads can share it. `rows.Next()` moves to the
// next row if there is one, and a copy of `rows` goes on from the same place. A `Writer` is made
// from the capture, and has `Heading()` and `Write(rows, file)`.
template <typename Writer, typename Rows>
std::vector<CsvJob> JobsBySlice(const parser::msprof::Capture& capture, const Sink& sink,
                                const std::string& name, Rows rows) {
  std::vector<Rows> starts;
  size_t count = 0;
  for (; rows.Next(); ++count) {
    if (count % kRowsPerSlice == 0) starts.push_back(rows);
  }
  std::vector<CsvJob> jobs;
  jobs.reserve(starts.size());
  for (const Rows& start : starts) {
    jobs.emplace_back([&capture, &sink, name, count, start, first = jobs.size() * kRowsPerSlice] {
      Writer writer(capture);
      CsvTable table(capture, sink, name, writer.Heading(), count, first);
      Rows row = start;
      size_t left = kRowsPerSlice;
      do {
        writer.Write(row, table.Row());
      } while (--left > 0 && table.ok() && row.Next());
      return table.Close();
    });
  }
  return jobs;
}

std::vector<CsvJob> OpSummaryJobs(const parser::msprof::Capture& capture, const Sink& sink);
absl::Status WriteOpStatistic(const parser::msprof::Capture& capture, const Sink& sink);
absl::Status WriteApiStatistic(const parser::msprof::Capture& capture, const Sink& sink);

}  // namespace opblame::exporting
