#include "parser/aoa/syntax/token.h"

#include <algorithm>
#include <string>

#include "parser/spelling/spelling.h"

namespace opblame::parser::aoa {
namespace {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

constexpr bool StartsName(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

constexpr std::array<bool, 256> kContinuesName = [] {
  std::array<bool, 256> table{};
  for (char c = '!'; c <= '~'; ++c) {
    table[c] = StartsName(c) || IsDigit(c) || c == '.' || c == '$' || c == '*' || c == '^';
  }
  return table;
}();

// The first byte of `text`, and all after it that `continues` accepts.
template <typename Predicate>
Lexeme Run(TokenKind kind, std::string_view text, Predicate continues) {
  return {kind, static_cast<size_t>(std::find_if_not(text.begin() + 1, text.end(), continues) -
                                    text.begin())};
}

}  // namespace

Lexeme Scan(std::string_view text) {
  const char first = text.front();
  const auto is_newline = [](char c) { return c == '\n' || c == '\r'; };
  if (StartsName(first)) {
    return Run(TokenKind::kName, text, [](unsigned char c) { return kContinuesName[c]; });
  }
  if (IsDigit(first)) return Run(TokenKind::kNumber, text, IsDigit);
  if (is_newline(first)) return Run(TokenKind::kNewline, text, is_newline);
  if (text.starts_with("->")) return {TokenKind::kPunctuation, 2};
  if (std::string_view(",=:[]").find(first) != std::string_view::npos) {
    return {TokenKind::kPunctuation, 1};
  }
  if (first == '"' || first == '\'') {
    const size_t close = text.find(first, 1);
    if (close != std::string_view::npos) return {TokenKind::kString, close + 1};
  }
  return Run(TokenKind::kStray, text, [](char c) { return (c & 0xC0) == 0x80; });
}

void Tokenize(std::string_view rule, Names& names, std::vector<Token>& tokens) {
  for (uint32_t offset = 0; offset < rule.size();) {
    if (rule[offset] == ' ' || rule[offset] == '\t') {
      ++offset;
      continue;
    }
    const Lexeme lexeme = Scan(rule.substr(offset));
    tokens.push_back({names.Intern(rule.substr(offset, lexeme.size)), offset, lexeme.kind});
    offset += lexeme.size;
  }
  if (rule.ends_with('\r')) {
    tokens.back().text = names.Intern(std::string(names[tokens.back().text]) + '\n');
  } else if (!rule.ends_with('\n')) {
    tokens.push_back({kLineFeed, static_cast<uint32_t>(rule.size()), TokenKind::kNewline});
  }
}

std::string_view NearestKeyword(std::string_view written) {
  const std::string_view nearest = NearestOf(std::span(kWords).first(kReshape + 1), written);
  return nearest == written ? "" : nearest;
}

size_t FindArrow(Tokens tokens) {
  return std::ranges::find(tokens, kArrow, &Token::text) - tokens.begin();
}

}  // namespace opblame::parser::aoa
