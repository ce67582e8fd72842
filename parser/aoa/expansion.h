// What Paddle's macros make of rules, step by step.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "parser/aoa/diagnostic.h"
#include "parser/aoa/inventory.h"
#include "parser/aoa/rules.h"

namespace opblame::parser::aoa {

// A rule, or a string that a macro made.
struct Expression {
  std::string text;        // As Paddle has it, byte for byte.
  int rule = 0;            // The rule that it comes from.
  int parent = -1;         // An index into `Expansion::expressions`; -1 for a rule.
  std::string_view macro;  // What made it from its parent. The text is static.
};

struct Expansion {
  // The rules, in order, and then all that was made of them. A parent precedes its children.
  std::vector<Expression> expressions;
  // The expressions that are left at the end, in the order written. Those in `errors` are absent.
  std::vector<int> statements;
  // Why some rules cannot be expanded or parsed. `Analysis` finds these and all other mistakes.
  std::vector<Diagnostic> errors;
};

// `destination` may be null, as when saving.
Expansion Expand(const Rules& rules, const Inventory& source, const Inventory* destination);

}  // namespace opblame::parser::aoa
