// A primitive statement: what is left when the macros are done.
#pragma once

#include <cstdint>

#include "parser/aoa/syntax/program.h"
#include "parser/aoa/syntax/token.h"

namespace opblame::parser::aoa {

// A view of a list with commas, whose items are `kStride` tokens apart.
template <typename Item, size_t kStride>
class CommaList {
 public:
  CommaList() = default;
  CommaList(const Token* first, uint32_t size) : first_(first), size_(size) {}

  Item operator[](size_t index) const { return Item(first_[kStride * index]); }
  uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  const Token* first_ = nullptr;
  uint32_t size_ = 0;
};

// `key=value`.
struct Attribute {
  explicit Attribute(const Token& first) : key(first), value((&first)[2]) {}

  const Token& key;
  const Token& value;
};

using Operands = CommaList<const Token&, 2>;
using Attributes = CommaList<Attribute, 4>;

// Points into a program that no longer grows. A line that is not sound stands in the sequence as
// one statement with no operands.
struct Statement {
  LineId line;
  Operands inputs;  // In reverse mode, the names right of the arrow.
  Operands outputs;
  Attributes attributes;
};

}  // namespace opblame::parser::aoa
