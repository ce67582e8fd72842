// Errors and warnings as data, drawn as rustc draws them.
//
//   Source model("model.py", text);
//   Diagnostic mismatch = {.code = "shape",
//                          .message = "matmul operands disagree",
//                          .labels = {{{model, 4, 5}, "float32[32, 768]"},
//                                     {{model, 8, 9}, "float32[512, 10]", Role::kSecondary}},
//                          .help = {"give `w` 768 rows"}};
//   Render(ToDoc(mismatch))
//
//   error[shape]: matmul operands disagree
//    --> model.py:1:5
//     |
//   1 | y = x @ w
//     |     ^   - float32[512, 10]
//     |     |
//     |     float32[32, 768]
//     |
//     = help: give `w` 768 rows
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "printer/doc.h"
#include "printer/source.h"

namespace opblame::printer {

enum class Severity : uint8_t { kError, kWarning, kNote };

enum class Role : uint8_t {
  kPrimary,    // What is wrong, marked ^^^.
  kSecondary,  // Why, marked ---.
};

struct Label {
  Span span;
  std::string message;  // May be empty.
  Role role = Role::kPrimary;
};

struct Diagnostic {
  Severity severity = Severity::kError;
  std::string code;  // May be empty.
  std::string message;
  // They may overlap, span lines, and lie in several sources. The first primary one gives the
  // diagnostic's place, and its source comes first.
  std::vector<Label> labels;
  // Context, then remedies. Only these may hold newlines.
  std::vector<std::string> notes;
  std::vector<std::string> help;
};

// The picture, with no newline at its end. All text is escaped, and a tab is four spaces. A source
// line that is too long for `width` loses what lies far from its labels to "...". Messages are
// never cut or wrapped, so that they can be searched for.
Doc ToDoc(const Diagnostic& diagnostic, int width = 100);

}  // namespace opblame::printer
