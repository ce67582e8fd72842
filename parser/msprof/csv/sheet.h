// A CSV file as the vendor writes it, or as a spreadsheet saves it again.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/file.h"
#include "parser/io/problems.h"

namespace opblame::parser::msprof {

// Finds the encoding (UTF-8, UTF-16 or GBK), the separator, and the heading under any title rows.
// Headings match whatever their letter case, spaces and punctuation: "taskdurationus".
class Sheet {
 public:
  // The heading is the first row with one of the columns `marks`. If there is none, there are no
  // columns and no rows. Only the first `max_bytes` are read.
  static absl::StatusOr<Sheet> Open(const File& file, std::initializer_list<std::string_view> marks,
                                    uint64_t max_bytes = UINT64_MAX);

  // A hash of the cells of so many rows, which is the same however the file was saved.
  uint64_t Digest(uint64_t max_row_count) &&;

  // The first of these columns that the sheet has.
  std::optional<size_t> Column(std::initializer_list<std::string_view> names) const;

  // Moves to the next row that is not blank.
  bool Next();

  // The vendor does not quote commas, so a name can spill into extra cells. Puts them back.
  void Rejoin(std::optional<size_t> name_column);

  bool row_is_complete() const { return cells_.size() >= headings_.size(); }
  Place place() const { return {name_, row_start_}; }
  int64_t line() const;

  // Empty for an absent column, and for "N/A".
  std::string_view Text(std::optional<size_t> column) const;

  // As opposed to holding "N/A".
  bool IsBlank(std::optional<size_t> column) const;

  // Call it before the first row. Decides from these columns whether "1,234" has a decimal comma.
  // If nothing proves otherwise it has, since the vendor writes three decimals and groups nothing.
  void DetectDecimalMark(std::initializer_list<std::optional<size_t>> columns);
  std::optional<double> Number(std::optional<size_t> column) const;

  // A time in microseconds, to all its digits. Nothing if a spreadsheet has cut it to "1.7E+15".
  std::optional<int64_t> ExactNs(std::optional<size_t> column) const;

 private:
  std::string PlainNumber(std::optional<size_t> column) const;  // Empty if it is badly grouped.
  bool ReadRow();
  std::string ReadCell();

  std::string name_;
  std::string text_;
  size_t row_start_ = 0;
  size_t next_ = 0;
  char separator_ = ',';
  char decimal_mark_ = '.';
  std::vector<std::string> headings_;
  std::vector<std::string> cells_;
};

}  // namespace opblame::parser::msprof
