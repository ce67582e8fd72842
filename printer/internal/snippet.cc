#include "printer/internal/snippet.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "printer/internal/excerpt.h"

namespace opblame::printer::internal {
namespace {

// What follows the gutter in one row: ASCII art, and then text.
class Row {
 public:
  void Put(int64_t begin, int64_t end, char character, Style style) {
    if (end > std::ssize(cells_)) cells_.resize(end, {' ', Style::kPlain});
    std::fill(cells_.begin() + begin, cells_.begin() + end, std::pair(character, style));
  }
  void Put(int64_t column, char character, Style style) {
    Put(column, column + 1, character, style);
  }

  // `text` takes the place of everything from `column` on.
  void EndWith(int64_t column, std::string_view text, Style style) {
    if (text.empty()) return;
    cells_.resize(column, {' ', Style::kPlain});
    text_ = Styled(style, text);
  }

  Doc ToDoc() const {
    Doc doc;
    for (auto run = cells_.begin(); run != cells_.end();) {
      const auto end = std::find_if(run, cells_.end(), [run](auto cell) { return cell != *run; });
      doc << Styled(run->second, std::string(end - run, run->first));
      run = end;
    }
    return doc << text_;
  }

 private:
  std::vector<std::pair<char, Style>> cells_;
  Doc text_;
};

// A mark within one line, in the columns of a Row.
struct Underline {
  int64_t begin;
  int64_t end;
  const Mark* mark;
};

// Gives each mark that spans lines the leftmost free lane, and returns the number of lanes.
int64_t AssignLanes(std::vector<Mark>& marks) {
  std::ranges::stable_sort(marks, {}, [](const Mark& mark) {
    return std::tuple(mark.first_line, -mark.last_line, mark.begin);
  });
  std::vector<int64_t> busy_until;
  for (Mark& mark : marks) {
    if (!mark.spans_lines()) continue;
    const auto is_free = [&mark](int64_t line) { return line < mark.first_line; };
    mark.lane = std::ranges::find_if(busy_until, is_free) - busy_until.begin();
    if (mark.lane == std::ssize(busy_until)) busy_until.emplace_back();
    busy_until[mark.lane] = mark.last_line;
  }
  return std::ssize(busy_until);
}

// The lines to show, each with the marks that begin or end on it.
std::map<int64_t, std::vector<const Mark*>> ChooseLines(const std::vector<Mark>& marks) {
  std::map<int64_t, std::vector<const Mark*>> lines;
  for (const Mark& mark : marks) {
    lines[mark.first_line].push_back(&mark);
    if (!mark.spans_lines()) continue;
    lines[mark.last_line].push_back(&mark);
    // Of a long span, the first four lines and the last two.
    for (const int64_t distance : {1, 2, 3}) {
      lines.try_emplace(std::min(mark.first_line + distance, mark.last_line));
    }
    lines.try_emplace(mark.last_line - 1);
  }
  return lines;
}

class Painter {
 public:
  Painter(const Source& source, int64_t lane_count, int64_t digits, int64_t width)
      : source_(source),
        digits_(digits),
        text_column_(lane_count > 0 ? lane_count + 1 : 0),
        text_width_(width - digits - std::ssize(kGutter) - 1 - text_column_),
        lanes_(lane_count) {}

  void DrawLine(int64_t number, const std::vector<const Mark*>& marks) {
    const std::string_view line = source_.Line(number);
    std::set<size_t> points;
    for (const Mark* mark : marks) {
      if (mark->first_line == number) points.insert(mark->begin);
      if (mark->last_line == number) points.insert(mark->end);
    }
    const Excerpt excerpt = MakeExcerpt(line, points, text_width_);
    const auto column = [&](size_t offset) { return text_column_ + excerpt.columns.at(offset); };

    Row row = NewRow();
    row.EndWith(text_column_, excerpt.text, Style::kPlain);
    // A span that starts with its line needs no row to show where.
    if (marks.size() == 1 && marks[0]->last_line > number &&
        marks[0]->begin <= line.find_first_not_of(" \t")) {
      row.Put(marks[0]->lane, '/', marks[0]->style);
      lanes_[marks[0]->lane] = marks[0];
      return Emit(row, std::to_string(number));
    }
    Emit(row, std::to_string(number));

    std::vector<Underline> underlines;
    for (const Mark* mark : marks) {
      if (mark->spans_lines()) continue;
      const int64_t begin = column(mark->begin);
      underlines.push_back({begin, std::max(column(mark->end), begin + 1), mark});
    }
    if (!underlines.empty()) DrawUnderlines(std::move(underlines));
    for (const Mark* mark : std::views::reverse(marks)) {
      if (mark->first_line < number) Close(*mark, column(mark->end) - 1);
    }
    for (const Mark* mark : marks) {
      if (mark->last_line > number) Open(*mark, column(mark->begin));
    }
  }

  void DrawGap() {
    const Doc lanes = NewRow().ToDoc();
    doc_ << HardLine() << Styled(Style::kNote, "...");
    if (!lanes.empty()) doc_ << Spaces(digits_) << lanes;
  }

  Doc Finish() && { return std::move(doc_); }

 private:
  static constexpr std::string_view kGutter = " |";

  Row NewRow() const {
    Row row;
    for (const Mark* mark : lanes_) {
      if (mark != nullptr) row.Put(mark->lane, '|', mark->style);
    }
    return row;
  }

  void Emit(const Row& row, const std::string& number = "") {
    doc_ << HardLine() << Spaces(digits_ - std::ssize(number))
         << Styled(Style::kNote, {number, kGutter});
    if (const Doc content = row.ToDoc(); !content.empty()) doc_ << " " << content;
  }

  void DrawUnderlines(std::vector<Underline> underlines) {
    // Short underlines go over long ones, and primary over secondary, so that the most shows.
    std::ranges::stable_sort(underlines, {}, [](const Underline& underline) {
      return std::pair(underline.begin - underline.end, underline.mark->underline == '^');
    });
    Row row = NewRow();
    for (const auto& [begin, end, mark] : underlines)
      row.Put(begin, end, mark->underline, mark->style);

    std::ranges::stable_sort(underlines, {}, &Underline::begin);
    const Underline last = underlines.back();
    const bool stands_clear =
        std::all_of(underlines.begin(), underlines.end() - 1, [&](auto other) {
          return other.end <= last.begin || (other.end <= last.end && other.mark->message.empty());
        });
    if (stands_clear) {
      row.EndWith(last.end + 1, last.mark->message, last.mark->style);
      underlines.pop_back();
    }
    Emit(row);
    std::erase_if(underlines, [](const Underline& other) { return other.mark->message.empty(); });
    if (!underlines.empty()) HangMessages(underlines);
  }

  // Each message gets a row, the rightmost first, so that none crosses the stem of another.
  void HangMessages(const std::vector<Underline>& underlines) {
    Row stems = NewRow();
    for (const Underline& underline : underlines) {
      stems.Put(underline.begin, '|', underline.mark->style);
    }
    Emit(stems);
    for (const Underline& underline : std::views::reverse(underlines)) {
      Row row = stems;
      row.EndWith(underline.begin, underline.mark->message, underline.mark->style);
      Emit(row);
    }
  }

  // A row that leads from the mark's lane to `column`.
  Row Connector(const Mark& mark, int64_t column) const {
    Row row = NewRow();
    row.Put(mark.lane + 1, column, '_', mark.style);
    row.Put(column, mark.underline, mark.style);
    return row;
  }

  void Open(const Mark& mark, int64_t column) {
    Emit(Connector(mark, column));
    lanes_[mark.lane] = &mark;
  }

  void Close(const Mark& mark, int64_t column) {
    column = std::max(column, text_column_);
    Row row = Connector(mark, column);
    row.EndWith(column + 2, mark.message, mark.style);
    Emit(row);
    lanes_[mark.lane] = nullptr;
  }

  const Source& source_;
  const int64_t digits_;
  const int64_t text_column_;
  const int64_t text_width_;
  std::vector<const Mark*> lanes_;  // The mark that is open in each.
  Doc doc_;
};

}  // namespace

void Snippet::Add(const Label& label, Style style) {
  const std::string_view text = source_.text();
  const size_t begin = CharacterBegin(text, std::min(label.span.begin, text.size()));
  const size_t end = CharacterEnd(text, std::clamp(label.span.end, begin, text.size()));
  const int64_t first_line = source_.LineAt(begin);
  const int64_t last_line = end > begin ? source_.LineAt(end - 1) : first_line;
  const auto in_line = [this](size_t offset, int64_t line) {
    return std::min(offset - source_.LineOffset(line), source_.Line(line).size());
  };
  marks_.push_back({.first_line = first_line,
                    .last_line = last_line,
                    .begin = in_line(begin, first_line),
                    .end = in_line(end, last_line),
                    .message = label.message,
                    .underline = label.role == Role::kPrimary ? '^' : '-',
                    .style = style});
}

int64_t Snippet::LastLine() const {
  return std::ranges::max(marks_, {}, &Mark::last_line).last_line;
}

std::string Snippet::Place() const {
  const Mark& mark = marks_.front();
  const std::string_view before = source_.Line(mark.first_line).substr(0, mark.begin);
  const int64_t column = std::ssize(before) - std::ranges::count_if(before, ContinuesCharacter) + 1;
  return fmt::format("{}:{}:{}", source_.name(), mark.first_line, column);
}

Doc Snippet::Draw(int64_t digits, int64_t width) const {
  std::vector<Mark> marks = marks_;
  Painter painter(source_, AssignLanes(marks), digits, width);
  int64_t next = marks.front().first_line;
  for (const auto& [number, marks_on_line] : ChooseLines(marks)) {
    if (number == next + 1) painter.DrawLine(next, {});  // It takes no more room than "..." does.
    if (number > next + 1) painter.DrawGap();
    painter.DrawLine(number, marks_on_line);
    next = number + 1;
  }
  return std::move(painter).Finish();
}

}  // namespace opblame::printer::internal
