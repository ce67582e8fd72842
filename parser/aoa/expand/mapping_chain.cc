// The macro that changes nothing. It notes which names lead to which, so that the fused macros
// can find the shards behind an intermediate name.
#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "parser/aoa/expand/expander.h"

namespace opblame::parser::aoa {
namespace {

constexpr Fault kBlankRule = Refused("blank_rule");
constexpr Fault kNoArrow = Refused("syntax_error");
constexpr Fault kManyToManyMapping = Refused("many_to_many");
constexpr Fault kStateOperand = Refused("optimizer_key");
constexpr Fault kHiddenShards = Doubtful("hidden_shards");
constexpr Fault kUnknownShards = Refused("unknown_shards");

// The tokens on one side of the first arrow, up to the first keyword.
Tokens SideOf(Tokens tokens, Side side) {
  tokens = tokens.first(std::ranges::find_if(tokens, &Token::is_keyword) - tokens.begin());
  const size_t arrow = FindArrow(tokens);
  return side == Side::kLeft ? tokens.first(arrow) : tokens.subspan(arrow);
}

size_t CountOperands(Tokens tokens) { return std::ranges::count_if(tokens, &Token::is_operand); }

// `kNone` if no rule or inventory has the name without its `^T`.
Name PlainName(const Expander& expander, const Token& token) {
  const std::string_view name = expander.TextOf(token);
  if (!name.ends_with(kTransposeMark)) return token.text;
  return expander.program.names.Find(WithoutTransposeMark(name));
}

void Note(Expander& expander, Tokens operands, std::vector<LineId>& last_line) {
  for (const Token& token : operands) {
    const Name name = PlainName(expander, token);
    if (token.is_operand() && name < last_line.size()) last_line[name] = expander.line();
  }
}

void RefuseManyToMany(Expander& expander, Tokens left, Tokens right) {
  Report::Draft draft =
      expander.Refuse(kManyToManyMapping, Site(expander.line()),
                      "a rule needs exactly one name on one side, but this has {} and {}",
                      CountOperands(left), CountOperands(right));
  if (CountOperands(left) == 0 || CountOperands(right) == 0) return;
  draft.Help("concatenate into one name, then split that in a second rule");
  for (const Token& token : right) {
    if (token.is_operand()) draft.Suggest(NearestKeyword(expander.TextOf(token)));
  }
  if (FindArrow(right.subspan(1)) + 1 < right.size()) {
    draft.Help("this has two arrows; if two rules ran together, part them");
  }
}

// The inventory's name that `operand` leads to, or the name at which the notes end.
std::optional<Name> FollowNotes(Expander& expander, const Token& operand, Side side,
                                const Keys& keys) {
  const std::vector<LineId>& notes =
      side == Side::kLeft ? expander.last_written_by : expander.last_read_by;
  absl::flat_hash_set<Name> visited;
  Name name = operand.text;
  while (name < notes.size() && notes[name] != kNone && !keys.Has(name)) {
    const Tokens next = SideOf(expander.program.TokensOf(notes[name]), side);
    const size_t count = CountOperands(next);
    if (count == 0) break;
    if (count > 1 || !visited.insert(name).second) {
      expander
          .Refuse(kUnknownShards, expander.At(operand), "Paddle cannot tell how `{}` is sharded",
                  expander.TextOf(operand))
          .There(Site(notes[name]), "{}",
                 count > 1 ? "here it leads to several tensors" : "here it leads back to itself")
          .Help("an operand of a fused macro must lead to one tensor of the {}",
                &keys == &expander.source ? "source" : "destination");
      return std::nullopt;
    }
    name = PlainName(expander, *std::ranges::find_if(next, &Token::is_operand));
  }
  return name;
}

// The notes are taken before `^T` makes its temporary, which therefore has one shard.
void WarnOfHiddenShards(Expander& expander, const Token& operand, const Keys& keys) {
  const std::string written = expander.program.Spell(operand);
  const std::string_view name = WithoutTransposeMark(written);
  const uint32_t shards = keys.ShardCount(expander.program.names.Find(name)).value_or(1);
  if (shards == 1) return;
  expander.report
      .Add(kHiddenShards, expander.At(operand),
           "Paddle takes `{}` for one shard, though `{}` has {}", written, name, shards)
      .Help(
          "if its parts are interleaved shard by shard, use the macro first and transpose the "
          "result");
}

}  // namespace

void MappingChainMacro(Expander& expander) {
  const Tokens tokens = expander.tokens();
  const Tokens left = SideOf(tokens, Side::kLeft);
  const Tokens right = SideOf(tokens, Side::kRight);
  if (std::ranges::count(tokens, TokenKind::kNewline, &Token::kind) == std::ssize(tokens)) {
    expander.Refuse(kBlankRule, Site(expander.line()), "Paddle refuses a blank rule")
        .Help("remove it");
  } else if (FindArrow(tokens) == tokens.size()) {
    expander.Refuse(kNoArrow, Site(expander.line()), "this rule has no `->`");
  } else if (CountOperands(left) != 1 && CountOperands(right) != 1) {
    RefuseManyToMany(expander, left, right);
  } else if (!expander.last_read_by.empty()) {
    Note(expander, left, expander.last_read_by);
    Note(expander, right, expander.last_written_by);
  }
}

std::optional<uint32_t> CountShards(Expander& expander, const Token& operand, Side side) {
  const bool in_source = (side == Side::kLeft) != expander.program.rules.reverse;
  const Keys& keys = in_source ? expander.source : expander.destination;
  if (keys.inventory() == nullptr) return 1;
  if (const StateKey key = StateKey::Of(expander.TextOf(operand)); !key.suffix.empty()) {
    expander
        .Refuse(kStateOperand, expander.At(operand),
                "`{}` is optimizer state, which rules cannot name", expander.TextOf(operand))
        .Help("write the rule for `{}`; its state follows", key.parameter);
    return std::nullopt;
  }
  if (operand.is_temporary) WarnOfHiddenShards(expander, operand, keys);
  const std::optional<Name> end = FollowNotes(expander, operand, side, keys);
  if (!end) return std::nullopt;
  const std::optional<uint32_t> count = keys.ShardCount(*end);
  if (!count) {
    expander.Refuse(kUnknownShards, expander.At(operand),
                    "`{}` and its optimizer state have different numbers of shards",
                    expander.program.names[*end]);
  }
  return count;
}

}  // namespace opblame::parser::aoa
