#include "parser/aoa/syntax/program.h"

namespace opblame::parser::aoa {

std::string_view StageName(Stage stage) {
  constexpr std::string_view kNames[] = {"lexer",
                                         "layer_id_offset_macro",
                                         "id",
                                         "array_macro",
                                         "star_macro",
                                         "get_var_mapping_chain_macro",
                                         "transpose_macro",
                                         "fused_qkv_old_macro",
                                         "fused_ffn_macro",
                                         "fused_qkv_macro",
                                         "parser",
                                         "shape_propagation",
                                         "destination_check",
                                         "find_shard_sources",
                                         "round_trip"};
  return kNames[static_cast<size_t>(stage)];
}

Program::Program(const Rules& source, size_t tensor_count) : rules(source) {
  // Enough to transpose every tensor. Growing would touch twice the memory; spare room is free.
  const size_t statement_count = rules.list.size() + 3 * tensor_count;
  names.Reserve(5 * tensor_count / 2);
  lines.reserve(statement_count);
  tokens.reserve(8 * statement_count);
  for (const std::string_view word : kWords) names.Intern(word);
  for (const Rule& rule : rules.list) {
    const LineId line = lines.size();
    const uint32_t first = tokens.size();
    Tokenize(rule.text, names, tokens);
    lines.push_back(
        {first, static_cast<uint32_t>(tokens.size()) - first, kNone, line, Stage::kLexer});
    leaves.push_back(line);
  }
}

std::string Program::Text(LineId line) const {
  if (lines[line].parent == kNone) return rules.list[line].text;
  std::string text;
  for (const Token& token : TokensOf(line)) {
    text.append(token.spaces_before, ' ').append(names[token.text]);
  }
  return text;
}

LineId Program::Instance(LineId line) const {
  while (lines[line].made_by >= Stage::kTransposeMacro) line = lines[line].parent;
  return line;
}

std::vector<bool> Program::RefusedRules() const {
  std::vector<bool> is_refused(rules.list.size());
  for (const Line& line : lines) {
    if (line.state == LineState::kRefused) is_refused[line.rule] = true;
  }
  return is_refused;
}

std::string Program::Spell(const Token& token) const {
  std::string_view name = names[token.text];
  if (!token.is_temporary || !name.ends_with(kTransposedSuffix)) return std::string(name);
  name.remove_suffix(kTransposedSuffix.size());
  return std::string(name).append(kTransposeMark);
}

std::string_view WithoutTransposeMark(std::string_view name) {
  if (name.ends_with(kTransposeMark)) name.remove_suffix(kTransposeMark.size());
  return name;
}

}  // namespace opblame::parser::aoa
