#include "parser/aoa/expand/fused_call.h"

#include <algorithm>
#include <string>

#include "parser/io/text.h"

namespace opblame::parser::aoa {
namespace {

constexpr Fault kMalformedCall = Refused("syntax_error");
constexpr Fault kNotANumber = Refused("bad_attribute", "ValueError");
constexpr Fault kBadHeads = Refused("bad_heads");
constexpr Fault kDroppedStatement = Missed("dropped_statement");
constexpr Fault kDroppedMove = Missed("dropped_attribute");
// A dropped cast that matters is found in the result.
constexpr Fault kDroppedAttribute = Doubtful("dropped_attribute");

class CallReader {
 public:
  CallReader(Expander& expander, const Token& flag)
      : expander_(expander), rest_(expander.tokens()), call_{.flag = flag} {}

  std::optional<FusedCall> Read() {
    ReadOperands(call_.left);
    if (rest_[0].text != kArrow) {
      expander_.Refuse(kMalformedCall, expander_.At(rest_[0]), "expected `,` or `->`");
      return std::nullopt;
    }
    rest_ = rest_.subspan(1);
    if (const size_t arrow = FindArrow(rest_); arrow < rest_.size()) {
      expander_
          .Refuse(kDroppedStatement, expander_.At(rest_[arrow]),
                  "`{}` drops the other statement in its rule", expander_.TextOf(call_.flag))
          .Help("make each statement a rule of its own");
      return std::nullopt;
    }
    ReadOperands(call_.right);
    ReadAttributes();
    if (!ReadAxis() || (call_.flag.text != kFusedFfn && !ReadHeads())) {
      return std::nullopt;
    }
    return std::move(call_);
  }

 private:
  // A line ends in a newline, so a token follows each name and comma.
  void ReadOperands(std::vector<Token>& operands) {
    while (rest_[0].is_operand() && rest_[1].text != kEquals) {
      operands.push_back(rest_[0]);
      rest_ = rest_.subspan(1);
      if (rest_[0].text != kComma) break;
      rest_ = rest_.subspan(1);
    }
  }

  void ReadAttributes() {
    bool is_first = true;
    for (size_t i = 0; i < rest_.size(); ++i) {
      const Token& key = rest_[i];
      if (key.kind != TokenKind::kName) continue;
      const Token* value = nullptr;
      if (rest_[i + 1].text == kEquals) value = &rest_[i += 2];
      if (key.text == kAxis && value != nullptr && axis_ == nullptr) {
        axis_ = value;
        continue;
      }
      if (key.text == call_.flag.text) {
        call_.flag_comes_first = is_first;
      } else if (key.text == kNumHeads) {
        heads_ = value;
      } else if (key.text == kNumKeyValueGroups) {
        groups_ = value;
      } else {
        ignored_ = &key;
        expander_.report
            .Add(key.text == kPermute || key.text == kReshape ? kDroppedMove : kDroppedAttribute,
                 expander_.At(key), "`{}` ignores `{}`", expander_.TextOf(call_.flag),
                 expander_.TextOf(key))
            .Help("apply it in a rule of its own")
            .Suggest(NearestKeyword(expander_.TextOf(key)));
      }
      is_first = false;
    }
  }

  std::optional<uint64_t> Number(Word key, const Token& value) {
    if (value.kind == TokenKind::kNumber) {
      return ParseNumber<uint32_t>(expander_.TextOf(value)).value_or(UINT32_MAX);
    }
    expander_.Refuse(kNotANumber, expander_.At(value), "`{}` must be a number", kWords[key]);
    return std::nullopt;
  }

  bool ReadAxis() {
    if (axis_ == nullptr) {
      call_.axis = expander_.Renamed({kNone, call_.flag.origin, TokenKind::kNumber}, "1");
      return true;
    }
    const std::optional<uint64_t> axis = Number(kAxis, *axis_);
    if (!axis) return false;
    if (const Token& next = axis_[1]; next.text != kComma && &next != &rest_.back()) {
      expander_.Refuse(kMalformedCall, expander_.At(next), "expected `,` after the axis");
      return false;
    }
    call_.axis = expander_.Renamed(*axis_, std::to_string(*axis));
    return true;
  }

  bool ReadCount(Word key, const Token* value, uint64_t& count) {
    if (value == nullptr) {
      Report::Draft draft =
          expander_.Refuse(kBadHeads, expander_.At(call_.flag), "`{}` needs `{}=N`",
                           expander_.TextOf(call_.flag), kWords[key]);
      if (ignored_ != nullptr && NearestKeyword(expander_.TextOf(*ignored_)) == kWords[key]) {
        draft.There(expander_.At(*ignored_), "unknown").Suggest(kWords[key]);
      }
      return false;
    }
    const std::optional<uint64_t> number = Number(key, *value);
    if (number == 0) {
      expander_.Refuse(kBadHeads, expander_.At(*value), "`{}` must be positive", kWords[key]);
    }
    count = number.value_or(0);
    return count > 0;
  }

  bool ReadHeads() {
    if (!ReadCount(kNumHeads, heads_, call_.query_heads) ||
        !ReadCount(kNumKeyValueGroups, groups_, call_.key_value_heads)) {
      return false;
    }
    if (call_.query_heads % call_.key_value_heads == 0) return true;
    expander_
        .Refuse(kBadHeads, expander_.At(*groups_),
                "{} query heads cannot share {} key/value heads evenly", call_.query_heads,
                call_.key_value_heads)
        .Here("key/value heads")
        .There(expander_.At(*heads_), "query heads")
        .Help(
            "`num_key_value_groups` is the number of key/value heads, and must divide `num_heads`");
    return false;
  }

  Expander& expander_;
  Tokens rest_;
  FusedCall call_;
  const Token* axis_ = nullptr;
  const Token* heads_ = nullptr;
  const Token* groups_ = nullptr;
  const Token* ignored_ = nullptr;
};

}  // namespace

std::optional<FusedCall> ReadFusedCall(Expander& expander, Word flag) {
  const Tokens tokens = expander.tokens();
  const auto found = std::ranges::find(tokens, flag, &Token::text);
  // A line that an earlier fused macro made has no flags, and no newline for the reader to stop at.
  if (found == tokens.end() || tokens.back().kind != TokenKind::kNewline) return std::nullopt;
  return CallReader(expander, *found).Read();
}

}  // namespace opblame::parser::aoa
