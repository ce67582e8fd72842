// The part of a diagnostic that quotes one source.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "printer/diagnostic.h"
#include "printer/doc.h"
#include "printer/source.h"

namespace opblame::printer::internal {

// A label, placed on its lines.
struct Mark {
  bool spans_lines() const { return first_line != last_line; }

  int64_t first_line;
  int64_t last_line;
  size_t begin;  // A byte offset in the first line.
  size_t end;    // A byte offset in the last line.
  std::string_view message;
  char underline;
  Style style;
  int64_t lane = 0;  // Where a mark that spans lines runs down the margin.
};

class Snippet {
 public:
  explicit Snippet(Source source) : source_(std::move(source)) {}

  // `label` must outlive the snippet. The rest may be called once there is a label.
  void Add(const Label& label, Style style);

  const Source& source() const { return source_; }
  int64_t LastLine() const;

  // "file:line:column" of the first label. Columns count characters from 1.
  std::string Place() const;

  // The lines and their labels, each row after a hard line. `digits` is the room for line numbers.
  Doc Draw(int64_t digits, int64_t width) const;

 private:
  Source source_;
  std::vector<Mark> marks_;
};

}  // namespace opblame::printer::internal
