// The words of the language.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "parser/aoa/names.h"

namespace opblame::parser::aoa {

enum class TokenKind : uint8_t {
  kName,
  kNumber,
  kString,   // Its text includes the quotes.
  kNewline,  // A run of CR and LF.
  kPunctuation,
  kStray,  // A character that the language does not have.
};

// Texts that every program interns first, in this order, so that their names are constants.
inline constexpr std::array<std::string_view, 20> kWords = {"axis",
                                                            "permute",
                                                            "dtype",
                                                            "num_heads",
                                                            "num_key_value_groups",
                                                            "fused_qkv",
                                                            "fused_qkv_old",
                                                            "fused_ffn",
                                                            "src_dtype",
                                                            "dst_dtype",
                                                            "reshape",
                                                            "_",
                                                            "->",
                                                            "=",
                                                            ":",
                                                            "[",
                                                            "]",
                                                            ",",
                                                            "\n",
                                                            "\"[]\""};

enum Word : Name {  // NOLINT(performance-enum-size): these are names.
  kAxis,
  kPermute,
  kDtype,
  kNumHeads,
  kNumKeyValueGroups,
  kFusedQkv,
  kFusedQkvOld,
  kFusedFfn,
  kSrcDtype,
  kDstDtype,
  kReshape,
  kUnderscore,
  kArrow,
  kEquals,
  kColon,
  kOpenBracket,
  kCloseBracket,
  kComma,
  kLineFeed,
  kAllAxesReversed,
};

struct Token {
  Name text;
  // The offset, in the user's rule, of the token that this one is or was made from.
  uint32_t origin;
  TokenKind kind;
  uint8_t spaces_before = 0;  // In a line that a macro made.
  bool is_temporary = false;  // A name that a macro made up.

  bool is_keyword() const { return text <= kReshape; }
  bool is_operand() const { return kind == TokenKind::kName && !is_keyword(); }
};

using Tokens = std::span<const Token>;

struct Lexeme {
  TokenKind kind;
  size_t size;
};

// The token that starts `text`, which is not empty and does not start with a blank.
Lexeme Scan(std::string_view text);

// Appends the tokens of `rule`. They end in a newline, even if the rule does not.
void Tokenize(std::string_view rule, Names& names, std::vector<Token>& tokens);

// The other keyword that is nearest to `written`, or "" if none is near.
std::string_view NearestKeyword(std::string_view written);

// The index of the first arrow, or `tokens.size()`.
size_t FindArrow(Tokens tokens);

}  // namespace opblame::parser::aoa
