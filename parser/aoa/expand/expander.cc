#include "parser/aoa/expand/expander.h"

#include <algorithm>

#include "parser/aoa/syntax/bounds.h"

namespace opblame::parser::aoa {
namespace {

constexpr Fault kMergedTokens = Refused("syntax_error", "SyntaxError");
constexpr Fault kExpansionTooLarge = Refused("expansion_too_large", "");

bool Mentions(const Rule& rule, std::initializer_list<std::string_view> triggers) {
  return std::ranges::any_of(triggers, [&](std::string_view trigger) {
    return rule.text.find(trigger) != std::string::npos;
  });
}

}  // namespace

HeadChecks ExpandMacros(Program& program, Keys& source, Keys& destination, Report& report) {
  Expander expander(program, source, destination, report);
  expander.Pass(Stage::kLayerIdOffsetMacro, {kPlaceholders[kLayerIdOffset]}, LayerIdOffsetMacro);
  expander.Pass(Stage::kIdMacro, {kPlaceholders[kLayerId], kPlaceholders[kExpertId]}, IdMacro);
  expander.Pass(Stage::kArrayMacro, {"["}, ArrayMacro);
  expander.Pass(Stage::kStarMacro, {"*"}, StarMacro);
  if (std::ranges::any_of(program.rules.list, [](const Rule& rule) {
        return Mentions(rule, {kWords[kFusedQkvOld], kWords[kFusedFfn]});
      })) {
    expander.last_read_by.assign(program.names.size(), kNone);
    expander.last_written_by.assign(program.names.size(), kNone);
  }
  expander.Pass(Stage::kMappingChainMacro, {""}, MappingChainMacro);
  expander.Pass(Stage::kTransposeMacro, {kTransposeMark}, TransposeMacro);
  expander.Pass(Stage::kFusedQkvOldMacro, {kWords[kFusedQkvOld]}, FusedQkvOldMacro);
  expander.Pass(Stage::kFusedFfnMacro, {kWords[kFusedFfn]}, FusedFfnMacro);
  expander.Pass(Stage::kFusedQkvMacro, {kWords[kFusedQkv]}, FusedQkvMacro);
  return std::move(expander.head_checks);
}

void Expander::Pass(Stage stage, std::initializer_list<std::string_view> triggers, Macro macro) {
  report.Enter(stage);
  leaves_.clear();
  uint32_t rule = kNone;
  bool is_triggered = false;
  for (const LineId leaf : program.leaves) {
    if (rule != program.lines[leaf].rule) {
      rule = program.lines[leaf].rule;
      is_triggered = Mentions(program.rules.list[rule], triggers);
    }
    const size_t before = leaves_.size();
    if (is_triggered && program.lines[leaf].state == LineState::kSound) {
      const Tokens tokens = program.TokensOf(leaf);
      line_ = leaf;
      tokens_.assign(tokens.begin(), tokens.end());
      first_put_ = program.tokens.size();
      macro(*this);
    }
    if (leaves_.size() == before) leaves_.push_back(leaf);
  }
  program.leaves.swap(leaves_);
}

void Expander::Put(Word word, const Token& cause, uint8_t spaces_before) {
  TokenKind kind = word <= kUnderscore ? TokenKind::kName : TokenKind::kPunctuation;
  if (word == kAllAxesReversed) kind = TokenKind::kString;
  Put({word, cause.origin, kind}, spaces_before);
}

LineId Expander::Emit(LineState state) {
  const uint32_t first = std::exchange(first_put_, program.tokens.size());
  leaves_.push_back(program.lines.size());
  program.lines.push_back({.first_token = first,
                           .token_count = static_cast<uint32_t>(first_put_) - first,
                           .parent = line_,
                           .rule = program.lines[line_].rule,
                           .made_by = report.stage(),
                           .state = state});
  return leaves_.back();
}

bool Expander::CanRejoin() {
  const auto first = std::ranges::adjacent_find(tokens_, [](const Token& a, const Token& b) {
    if (a.kind == TokenKind::kName && b.kind == TokenKind::kName) return true;
    return b.kind == TokenKind::kNumber && (a.kind == TokenKind::kName || a.kind == b.kind);
  });
  if (first == tokens_.end()) return true;
  Refuse(kMergedTokens, At(first[1]), "expected `,` or `->` before `{}`", TextOf(first[1]))
      .Note("Paddle drops the space, and reads `{}{}`", TextOf(first[0]), TextOf(first[1]));
  return false;
}

bool Expander::Afford(uint64_t copies, uint64_t names, const Token& cause) {
  const double count = static_cast<double>(copies) * static_cast<double>(names);
  const double bytes = count * static_cast<double>(TextOf(cause).size());
  const bool too_many = count > static_cast<double>(kMaxExpandedNames - names_made_);
  if (too_many || bytes > static_cast<double>(kMaxExpandedBytes - bytes_made_)) {
    Refuse(kExpansionTooLarge, At(cause), "this expands past the limit of {} {}",
           too_many ? kMaxExpandedNames : kMaxExpandedBytes, too_many ? "names" : "bytes of names")
        .Here("{:.0f} names", count);
    return false;
  }
  names_made_ += static_cast<uint64_t>(count);
  bytes_made_ += static_cast<uint64_t>(bytes);
  return true;
}

}  // namespace opblame::parser::aoa
