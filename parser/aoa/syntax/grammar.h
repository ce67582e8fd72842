// What is left after the macros:
//
//   statement = names "->" names { "," NAME "=" ( NUMBER | STRING ) }
//   names     = NAME { "," NAME }
//
// Nothing need separate two statements.
#pragma once

#include <string>
#include <vector>

#include "parser/aoa/syntax/program.h"
#include "parser/aoa/syntax/report.h"
#include "parser/aoa/syntax/statement.h"

namespace opblame::parser::aoa {

// Reports and refuses each rule that has a character which is not in the language.
void RefuseStrayCharacters(Program& program, Report& report);

// The statements of the leaves, in the order that they run. Malformed lines are reported and
// refused.
std::vector<Statement> Parse(Program& program, Report& report);

// The statement as Paddle's tracebacks show it: `Statement([a, b] -> [c], attrs=[axis=0])`.
std::string Describe(const Program& program, const Statement& statement);

// The text of a string token without its quotes, or of any other token.
std::string_view Unquoted(const Program& program, const Token& token);

}  // namespace opblame::parser::aoa
