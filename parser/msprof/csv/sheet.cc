#include "parser/msprof/csv/sheet.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "parser/io/text.h"
#include "parser/io/window.h"

namespace opblame::parser::msprof {
namespace {

constexpr int kMostTitleRows = 20;

std::string Simplified(std::string_view heading) {
  std::string simple;
  for (const char character : heading) {
    if (absl::ascii_isalnum(character)) simple += absl::ascii_tolower(character);
  }
  return simple;
}

absl::StatusOr<std::string> ReadStart(const File& file, uint64_t max_bytes) {
  if (max_bytes == UINT64_MAX) return ReadText(file);
  Window window(file);
  window.Require(max_bytes);
  return ReadText(File::InMemory(file.name(), std::string(window.bytes().substr(0, max_bytes))));
}

// The decimal mark that `number` proves, or 0.
char ProvenMark(std::string_view number) {
  const size_t last = number.find_last_of(".,");
  if (last == std::string_view::npos) return 0;
  const size_t first = number.find_first_of(".,");
  const char other = number[last] == '.' ? ',' : '.';
  if (first != last) return number[first] == other ? number[last] : other;
  const bool could_group = number.size() - last == 4 && last <= 3 && !number.starts_with('0');
  return could_group ? '\0' : number[last];
}

}  // namespace

absl::StatusOr<Sheet> Sheet::Open(const File& file, std::initializer_list<std::string_view> marks,
                                  uint64_t max_bytes) {
  absl::StatusOr<std::string> text = ReadStart(file, max_bytes);
  if (!text.ok()) return text.status();
  Sheet sheet;
  sheet.name_ = file.name();
  // Excel on a Chinese Windows saves CSV in GBK.
  sheet.text_ =
      IsValidUtf8(*text) ? *std::move(text) : ToUtf8(*text, "GB18030").value_or(ToValidUtf8(*text));
  for (const char separator : {',', ';', '\t', '|'}) {
    sheet.separator_ = separator;
    sheet.next_ = 0;
    for (int row = 0; row < kMostTitleRows && sheet.ReadRow(); ++row) {
      sheet.headings_.clear();
      for (const std::string& cell : sheet.cells_) sheet.headings_.push_back(Simplified(cell));
      while (!sheet.headings_.empty() && sheet.headings_.back().empty()) sheet.headings_.pop_back();
      if (sheet.headings_.size() > 1 && sheet.Column(marks)) return sheet;
    }
  }
  return Sheet();
}

uint64_t Sheet::Digest(uint64_t max_row_count) && {
  uint64_t digest = 0;
  for (uint64_t row = 0; row < max_row_count && Next(); ++row) {
    for (const std::string& cell : cells_)
      digest = digest * 31 + std::hash<std::string_view>()(Trim(cell));
  }
  return digest;
}

std::optional<size_t> Sheet::Column(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(headings_, name);
    if (found != headings_.end()) return found - headings_.begin();
  }
  return std::nullopt;
}

bool Sheet::Next() {
  const auto is_blank = [](const std::string& cell) { return Trim(cell).empty(); };
  const auto is_heading = [&] {  // As where slices were put end to end.
    return cells_.size() > 1 && Simplified(cells_[0]) == headings_[0] &&
           Simplified(cells_[1]) == headings_[1];
  };
  do {
    if (!ReadRow()) return false;
  } while (std::ranges::all_of(cells_, is_blank) || is_heading());
  while (cells_.size() > headings_.size() && is_blank(cells_.back())) cells_.pop_back();
  return true;
}

void Sheet::Rejoin(std::optional<size_t> name_column) {
  if (!name_column || cells_.size() <= headings_.size()) return;
  const auto first = cells_.begin() + static_cast<ptrdiff_t>(*name_column) + 1;
  const auto last = first + (std::ssize(cells_) - std::ssize(headings_));
  for (auto cell = first; cell != last; ++cell) cells_[*name_column] += separator_ + *cell;
  cells_.erase(first, last);
}

bool Sheet::ReadRow() {
  if (next_ >= text_.size()) return false;
  row_start_ = next_;
  cells_.clear();
  for (bool has_more = true; has_more; ++next_) {
    cells_.push_back(ReadCell());
    has_more = next_ < text_.size() && text_[next_] == separator_;
  }
  return true;
}

std::string Sheet::ReadCell() {
  std::string cell;
  while (next_ < text_.size() && text_[next_] == ' ') ++next_;
  while (next_ < text_.size() && text_[next_] == '"') {
    const size_t close = text_.find('"', next_ + 1);
    if (close == std::string::npos) break;
    cell.append(text_, next_ + 1, close - next_ - 1);
    next_ = close + 1;
    if (next_ < text_.size() && text_[next_] == '"') cell += '"';
  }
  const size_t start = next_;
  while (next_ < text_.size() && text_[next_] != separator_ && text_[next_] != '\n' &&
         text_[next_] != '\r')
    ++next_;
  return cell.append(text_, start, next_ - start);
}

int64_t Sheet::line() const {
  return 1 + std::ranges::count(std::string_view(text_).substr(0, row_start_), '\n');
}

std::string_view Sheet::Text(std::optional<size_t> column) const {
  std::string_view text = column && *column < cells_.size() ? Trim(cells_[*column]) : "";
  // An apostrophe keeps a spreadsheet from running the cell as a formula.
  if (text.starts_with('\'') && text.find_first_of("=+-@") == 1) text.remove_prefix(1);
  return text == "N/A" ? "" : text;
}

bool Sheet::IsBlank(std::optional<size_t> column) const {
  return column && (*column >= cells_.size() || Trim(cells_[*column]).empty());
}

void Sheet::DetectDecimalMark(std::initializer_list<std::optional<size_t>> columns) {
  const size_t first_row = next_;
  char proven = 0;
  while (proven == 0 && Next()) {
    for (const std::optional<size_t> column : columns) {
      const std::string_view text = Text(column);
      if (proven != 0 || text.find_first_not_of("0123456789.,") != std::string_view::npos) continue;
      // A tab keeps a cell as text, so a spreadsheet does not rewrite its mark.
      if (text.empty() || cells_[*column].ends_with('\t')) continue;
      proven = ProvenMark(text);
      if (const size_t mark = text.find_first_of(".,"); mark != std::string_view::npos)
        decimal_mark_ = text[mark];
    }
  }
  if (proven != 0) decimal_mark_ = proven;
  next_ = first_row;
}

std::string Sheet::PlainNumber(std::optional<size_t> column) const {
  // Digits may be grouped by a mark, an apostrophe, or a space of any width, but only in threes.
  const std::string text =
      absl::StrReplaceAll(std::string(Text(column)), {{"\u00A0", " "}, {"\u202F", " "}});
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == decimal_mark_) {
      plain += '.';
    } else if (std::string_view(".,' ").find(text[i]) == std::string_view::npos) {
      plain += text[i];
    } else if (std::min(text.find_first_not_of("0123456789", i + 1), text.size()) != i + 4) {
      return "";
    }
  }
  return plain;
}

std::optional<int64_t> Sheet::ExactNs(std::optional<size_t> column) const {
  if (Text(column).empty()) return std::nullopt;
  const bool is_as_written = cells_[*column].ends_with('\t');
  const std::string plain = is_as_written ? std::string(Text(column)) : PlainNumber(column);
  if (plain.empty() || plain.find_first_not_of("0123456789.") != std::string::npos)
    return std::nullopt;
  const size_t mark = std::min(plain.find('.'), plain.size());
  std::string fraction = plain.substr(std::min(mark + 1, plain.size()));
  fraction.resize(3, '0');
  const auto ns = ParseNumber<int64_t>(plain.substr(0, mark) + fraction);
  return ns < int64_t{1} << 62 ? ns : std::nullopt;
}

std::optional<double> Sheet::Number(std::optional<size_t> column) const {
  const std::optional<double> number = ParseNumber<double>(PlainNumber(column));
  return number && std::isfinite(*number) && *number >= 0 ? number : std::nullopt;
}

}  // namespace opblame::parser::msprof
