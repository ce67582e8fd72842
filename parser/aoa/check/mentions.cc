#include "parser/aoa/check/mentions.h"

namespace opblame::parser::aoa {

std::vector<Mention> MentionsIn(const Program& program, LineId line) {
  const Tokens tokens = program.TokensOf(line);
  const size_t arrow = FindArrow(tokens);
  std::vector<Mention> mentions;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (!token.is_operand() || token.text == kUnderscore) continue;
    std::string pattern(WithoutTransposeMark(program.names[token.text]));
    if (i + 1 < tokens.size() && tokens[i + 1].text == kOpenBracket) pattern += "_*";
    const bool is_output = arrow == tokens.size() || (i > arrow) != program.rules.reverse;
    mentions.push_back({token, std::move(pattern), is_output});
  }
  return mentions;
}

}  // namespace opblame::parser::aoa
