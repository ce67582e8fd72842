#include "parser/aoa/expansion.h"

#include "parser/aoa/check/session.h"

namespace opblame::parser::aoa {

Expansion Expand(const Rules& rules, const Inventory& source, const Inventory* destination) {
  Session session(rules, source, destination);
  const Program& program = session.program;
  Expansion expansion;
  expansion.expressions.reserve(program.lines.size());
  for (LineId id = 0; id < program.lines.size(); ++id) {
    const Line& line = program.lines[id];
    expansion.expressions.push_back({.text = program.Text(id),
                                     .rule = static_cast<int>(line.rule),
                                     .parent = static_cast<int>(line.parent),
                                     .macro = line.parent == kNone ? "" : StageName(line.made_by)});
  }
  for (const LineId leaf : program.leaves) {
    const LineState state = program.lines[leaf].state;
    if (state == LineState::kSound || state == LineState::kHarmful) {
      expansion.statements.push_back(static_cast<int>(leaf));
    }
  }
  const std::vector<bool> is_refused = program.RefusedRules();
  for (Diagnostic& diagnostic : session.report.Finish()) {
    if (diagnostic.severity == Severity::kError && is_refused[diagnostic.rule]) {
      expansion.errors.push_back(std::move(diagnostic));
    }
  }
  return expansion;
}

}  // namespace opblame::parser::aoa
