// Runs the nine macros, and holds what they share.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "parser/aoa/expand/keys.h"
#include "parser/aoa/syntax/program.h"
#include "parser/aoa/syntax/report.h"

namespace opblame::parser::aoa {

// A concatenation whose operands a fused macro takes to be made of heads of one width.
struct HeadCheck {
  // How many heads each operand has. Empty if each is one head.
  std::vector<uint64_t> head_counts;
  // Whether the result has the operands in their order anyway.
  bool is_harmless = false;
  // For `fused_qkv`, whose operands are groups of these, a key and a value.
  uint64_t queries_per_group = 0;
};
using HeadChecks = absl::flat_hash_map<LineId, HeadCheck>;

// Replaces the program's leaves with their expansions.
HeadChecks ExpandMacros(Program& program, Keys& source, Keys& destination, Report& report);

// What a macro works with. A macro is a function that looks at one line and keeps it (by doing
// nothing), refuses it, or replaces it with the lines that it emits.
class Expander {
 public:
  using Macro = void (*)(Expander&);

  Expander(Program& program, Keys& source, Keys& destination, Report& report)
      : program(program), source(source), destination(destination), report(report) {}

  // Runs `macro` on each sound leaf whose rule holds one of the `triggers`.
  void Pass(Stage stage, std::initializer_list<std::string_view> triggers, Macro macro);

  // The line in hand. Its tokens stay valid while lines are emitted.
  LineId line() const { return line_; }
  Tokens tokens() const { return tokens_; }
  std::string_view TextOf(const Token& token) const { return program.names[token.text]; }
  Site At(const Token& token) const { return {line_, token}; }

  // Adds to the line being emitted.
  void Put(Token token, uint8_t spaces_before = 0) {
    token.spaces_before = spaces_before;
    program.tokens.push_back(token);
  }
  // Adds punctuation or a keyword that `cause` gave rise to.
  void Put(Word word, const Token& cause, uint8_t spaces_before = 0);
  // Ends the line being emitted.
  LineId Emit(LineState state = LineState::kSound);

  // `token` with another text.
  Token Renamed(Token token, std::string_view text) {
    token.text = program.names.Intern(text);
    return token;
  }

  void MarkUnmatched() { program.lines[line_].state = LineState::kUnmatched; }

  // Reports the line, and drops whatever part of a line was put.
  template <typename... Args>
  Report::Draft Refuse(const Fault& fault, const Site& site, fmt::format_string<Args...> format,
                       Args&&... args) {
    program.lines[line_].state = LineState::kRefused;
    program.tokens.resize(first_put_);
    return report.Add(fault, site, format, std::forward<Args>(args)...);
  }

  // Paddle joins a changed line's tokens without spaces. Refuses the line if two would merge.
  bool CanRejoin();

  // Charges `copies` times `names` names, each about as long as `cause`, to the limit on
  // expansion. Refuses the line if they pass it.
  bool Afford(uint64_t copies, uint64_t names, const Token& cause);

  Program& program;
  Keys& source;
  Keys& destination;
  Report& report;
  HeadChecks head_checks;

  // For each name, the last line that has it left or right of the arrow. Empty unless a rule
  // needs shard counts.
  std::vector<LineId> last_read_by;
  std::vector<LineId> last_written_by;

 private:
  LineId line_ = kNone;
  std::vector<Token> tokens_;
  std::vector<LineId> leaves_;
  size_t first_put_ = 0;
  uint64_t names_made_ = 0;
  uint64_t bytes_made_ = 0;
};

// The macros, in order.
void LayerIdOffsetMacro(Expander& expander);
void IdMacro(Expander& expander);
void ArrayMacro(Expander& expander);
void StarMacro(Expander& expander);
void MappingChainMacro(Expander& expander);
void TransposeMacro(Expander& expander);
void FusedQkvOldMacro(Expander& expander);
void FusedFfnMacro(Expander& expander);
void FusedQkvMacro(Expander& expander);

enum class Side : uint8_t { kLeft, kRight };

// The shards of the tensor that the operand on `side` comes from or goes to, following the other
// rules if it is an intermediate. Refuses the line if there is no one answer.
std::optional<uint32_t> CountShards(Expander& expander, const Token& operand, Side side);

}  // namespace opblame::parser::aoa
