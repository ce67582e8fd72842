#include "parser/aoa/syntax/grammar.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

namespace opblame::parser::aoa {
namespace {

constexpr Fault kStrayCharacter = Refused("stray_character", "RuntimeError");
constexpr Fault kSyntaxError = Refused("syntax_error", "SyntaxError");

// What a user who typed `rule[offset]` probably meant.
std::string_view AdviceOnStray(std::string_view rule, size_t offset) {
  const std::string_view rest = rule.substr(offset);
  switch (rest[0]) {
    case '{':
    case '}':
      return "if this comes from Python, the string lacks its `f` prefix";
    case '"':
    case '\'':
      return "close the string with the same quote";
    case '#':
      return "Paddle has no comments; they are allowed only in a text file of rules";
    case '$':
      return "a name cannot start with a placeholder";
    case '>':
      return "the arrow is `->`";
    default:
      break;
  }
  if (rest.starts_with("- >")) return "write the arrow without a space: `->`";
  if (rest[0] == '-' && rule.substr(0, rule.find_last_not_of(' ', offset - 1) + 1).ends_with('=')) {
    return "Paddle has no negative numbers; count axes from 0";
  }
  if ((rest[0] & 0x80) != 0) return "rules are ASCII; retype this character";
  return "Paddle cannot name such a key: a name is a letter or `_`, then letters, digits, `_` and "
         "`.`";
}

// Parses one line.
class LineParser {
 public:
  LineParser(const Program& program, LineId line, Report& report)
      : program_(program), line_(line), tokens_(program.TokensOf(line)), report_(report) {}

  bool ParseInto(std::vector<Statement>& statements) {
    while (next_ < tokens_.size()) {
      if (Peek().kind == TokenKind::kNewline) {
        ++next_;
        continue;
      }
      Statement statement{.line = line_};
      if (!ParseNames(statement.inputs) || !ParseArrow() || !ParseNames(statement.outputs) ||
          !ParseAttributes(statement.attributes)) {
        return false;
      }
      statements.push_back(statement);
    }
    return true;
  }

 private:
  // Past the end, a newline.
  Token Peek(size_t ahead = 0) const {
    if (next_ + ahead < tokens_.size()) return tokens_[next_ + ahead];
    return {kLineFeed, tokens_.back().origin, TokenKind::kNewline};
  }

  Report::Draft Expected(std::string_view what) {
    const Token token = Peek();
    const std::string found = token.kind == TokenKind::kNewline
                                  ? "the end of the rule"
                                  : fmt::format("`{}`", program_.Spell(token));
    return report_.Add(kSyntaxError, {line_, token}, "expected {}, found {}", what, found);
  }

  bool ParseNames(Operands& names) {
    const Token* first = tokens_.data() + next_;
    for (uint32_t count = 1;; ++count, ++next_) {
      if (Peek().kind != TokenKind::kName) {
        Report::Draft draft = Expected("a name");
        if (Peek().text == kArrow && has_arrow_) {
          draft.Help("a statement has one arrow; if two rules ran together, part them");
        }
        return false;
      }
      ++next_;
      if (Peek().text != kComma || Peek(2).text == kEquals) {
        names = {first, count};
        return true;
      }
    }
  }

  bool ParseArrow() {
    if (Peek().text != kArrow) {
      Report::Draft draft = Expected("`->`");
      if (has_arrow_)
        draft.Help("a comma may be missing before `{}`", program_.Spell(tokens_[next_ - 1]));
      return false;
    }
    ++next_;
    has_arrow_ = true;
    return true;
  }

  bool ParseAttributes(Attributes& attributes) {
    const size_t comma = next_;
    uint32_t count = 0;
    for (; Peek().text == kComma; ++count, ++next_) {
      ++next_;
      if (Peek().kind != TokenKind::kName || Peek(1).text != kEquals) {
        Expected("an attribute such as `axis=0`");
        return false;
      }
      next_ += 2;
      if (Peek().kind != TokenKind::kNumber && Peek().kind != TokenKind::kString) {
        Report::Draft draft = Expected("a number or a quoted string");
        if (Peek().kind == TokenKind::kName) draft.Help("quote it: `'{}'`", program_.Spell(Peek()));
        return false;
      }
    }
    if (count > 0) attributes = {&tokens_[comma + 1], count};
    return true;
  }

  const Program& program_;
  LineId line_;
  Tokens tokens_;
  Report& report_;
  size_t next_ = 0;
  bool has_arrow_ = false;
};

std::string Join(const Program& program, Operands operands) {
  std::string text;
  for (uint32_t i = 0; i < operands.size(); ++i) {
    text.append(i > 0 ? ", " : "").append(program.names[operands[i].text]);
  }
  return text;
}

}  // namespace

void RefuseStrayCharacters(Program& program, Report& report) {
  report.Enter(Stage::kLexer);
  for (const LineId line : program.leaves) {
    const Tokens tokens = program.TokensOf(line);
    const auto stray = std::ranges::find(tokens, TokenKind::kStray, &Token::kind);
    if (stray == tokens.end()) continue;
    program.lines[line].state = LineState::kRefused;
    // The debug format shows invisible characters and bad UTF-8 as escapes.
    const std::string quoted = fmt::format("{:?}", program.names[stray->text]);
    report
        .Add(kStrayCharacter, {line, *stray}, "unexpected character `{}`",
             quoted == R"("\"")" ? "\"" : quoted.substr(1, quoted.size() - 2))
        .Help("{}", AdviceOnStray(program.rules.list[line].text, stray->origin));
  }
}

std::vector<Statement> Parse(Program& program, Report& report) {
  report.Enter(Stage::kParser);
  std::vector<Statement> statements;
  statements.reserve(program.leaves.size());
  for (const LineId line : program.leaves) {
    LineState& state = program.lines[line].state;
    const size_t before = statements.size();
    if (state == LineState::kSound && !LineParser(program, line, report).ParseInto(statements)) {
      state = LineState::kRefused;
      statements.resize(before);
    }
    if (state != LineState::kSound) statements.push_back({.line = line});
  }
  if (program.rules.reverse) {
    std::ranges::reverse(statements);
    for (Statement& statement : statements) std::swap(statement.inputs, statement.outputs);
  }
  return statements;
}

std::string Describe(const Program& program, const Statement& statement) {
  std::vector<std::string> attributes;
  attributes.reserve(statement.attributes.size());
  for (uint32_t i = 0; i < statement.attributes.size(); ++i) {
    const Attribute attribute = statement.attributes[i];
    const std::string_view quote = attribute.value.kind == TokenKind::kString ? "'" : "";
    attributes.push_back(fmt::format("{}={}{}{}", program.names[attribute.key.text], quote,
                                     Unquoted(program, attribute.value), quote));
  }
  const bool reverse = program.rules.reverse;
  return fmt::format("Statement([{}] -> [{}], attrs=[{}])",
                     Join(program, reverse ? statement.outputs : statement.inputs),
                     Join(program, reverse ? statement.inputs : statement.outputs),
                     fmt::join(attributes, ", "));
}

std::string_view Unquoted(const Program& program, const Token& token) {
  const std::string_view text = program.names[token.text];
  return token.kind == TokenKind::kString ? text.substr(1, text.size() - 2) : text;
}

}  // namespace opblame::parser::aoa
