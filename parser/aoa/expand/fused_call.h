// The operands and attributes of a fused macro.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "parser/aoa/expand/expander.h"

namespace opblame::parser::aoa {

struct FusedCall {
  bool Is(size_t left_count, size_t right_count) const {
    return left.size() == left_count && right.size() == right_count;
  }

  std::vector<Token> left;
  std::vector<Token> right;
  Token flag;
  Token axis;                     // A number. It has the flag's origin if it is the default.
  bool flag_comes_first = false;  // Of the attributes other than `axis`.
  uint64_t query_heads = 0;       // Both are 0 for `fused_ffn`.
  uint64_t key_value_heads = 0;
};

// Reads the line in hand as a use of `flag`. Returns nothing if the line lacks the flag, or had
// to be refused.
std::optional<FusedCall> ReadFusedCall(Expander& expander, Word flag);

}  // namespace opblame::parser::aoa
