// The rules and everything that macros made of them, as tokens. Text is made only on request.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "parser/aoa/names.h"
#include "parser/aoa/rules.h"
#include "parser/aoa/syntax/token.h"

namespace opblame::parser::aoa {

// In the order that they run.
enum class Stage : uint8_t {
  kLexer,
  kLayerIdOffsetMacro,
  kIdMacro,
  kArrayMacro,
  kStarMacro,
  kMappingChainMacro,
  kTransposeMacro,
  kFusedQkvOldMacro,
  kFusedFfnMacro,
  kFusedQkvMacro,
  kParser,
  kShapePropagation,
  kDestinationCheck,
  kFindShardSources,
  kRoundTrip,
};

// For a macro, this is the name in Paddle's tracebacks.
std::string_view StageName(Stage stage);

// An index into `Program::lines`. The line of rule i is i.
using LineId = uint32_t;

enum class LineState : uint8_t {
  kSound,
  kUnmatched,  // Its placeholders match nothing, so it expands to nothing.
  kRefused,    // Paddle stops at it. It was reported, and is expanded no further.
  kHarmful,    // Paddle runs it, with a wrong result. It was reported.
};

// A rule, or a string that a macro made.
struct Line {
  uint32_t first_token;
  uint32_t token_count;
  LineId parent;  // `kNone` for a rule.
  uint32_t rule;
  Stage made_by;
  LineState state = LineState::kSound;
};

struct Program {
  // Tokenizes `source`, which must outlive the program, and makes room for expanding it over
  // `tensor_count` tensors.
  Program(const Rules& source, size_t tensor_count);

  // Valid until more tokens are added.
  Tokens TokensOf(LineId line) const {
    return Tokens(tokens).subspan(lines[line].first_token, lines[line].token_count);
  }

  // The string that Paddle has for `line`, byte for byte.
  std::string Text(LineId line) const;

  // What `line` was once its names were filled in, before it was broken up into primitives.
  LineId Instance(LineId line) const;

  // By rule: whether it, or a line made from it, is refused.
  std::vector<bool> RefusedRules() const;

  // `token` as its user knows it: a transposed temporary is shown as `name^T`.
  std::string Spell(const Token& token) const;

  const Rules& rules;
  Names names;
  std::vector<Token> tokens;
  std::vector<Line> lines;
  std::vector<LineId> leaves;  // The lines that no macro has replaced, in order.
};

inline constexpr std::string_view kTransposeMark = "^T";
inline constexpr std::string_view kTransposedSuffix = "_transpose_tmp";

std::string_view WithoutTransposeMark(std::string_view name);

}  // namespace opblame::parser::aoa
