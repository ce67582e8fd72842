// The names in a line that may be malformed, for judging what it was meant to do.
#pragma once

#include <string>
#include <vector>

#include "parser/aoa/syntax/program.h"

namespace opblame::parser::aoa {

struct Mention {
  Token token;
  std::string pattern;  // Without `^T`; a range is `name_*`.
  bool is_output;
};

// The operands of `line`. If it has no arrow, each counts as an output.
std::vector<Mention> MentionsIn(const Program& program, LineId line);

}  // namespace opblame::parser::aoa
