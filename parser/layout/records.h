// Documents and trees in flat form. In a list of records, each names its children by their indices,
// which are lower than its own, and the last is the root. So no depth needs recursion.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opblame::parser {

struct DocRecord {
  // Where children are not described, they are concatenated.
  enum class Op : uint8_t {
    kText,  // Shows `text`. This and the lines have no children.
    kLine,
    kSoftLine,
    kHardLine,
    kConcat,
    kGroup,  // `text` is its name, if it has one.
    kBrokenGroup,
    kIfBreak,  // Two children: broken and flat. `text` names the group to follow, if any.
    kFill,     // The children are item, separator, item...
    kNest,     // By `number` columns.
    kAlign,
    kPrefix,     // By `text`.
    kStyled,     // In the style that `text` names.
    kAnnotated,  // With the id `number`.
  };

  Op op = Op::kText;
  int32_t number = 0;
  std::string text;
  std::vector<uint32_t> children;

  bool operator==(const DocRecord&) const = default;
};

struct TreeRecord {
  enum class Kind : uint8_t { kNone, kUnset, kAtom, kString, kBytes, kNode, kList, kTuple };

  struct Child {
    std::string name;  // Empty for an item, or for a positional field.
    uint32_t index = 0;

    bool operator==(const Child&) const = default;
  };

  Kind kind = Kind::kNone;
  // A node's type, or a scalar's value. Even a string may not be UTF-8: Python's may hold half of a
  // surrogate pair.
  std::string text;
  std::vector<Child> children;

  bool operator==(const TreeRecord&) const = default;
};

}  // namespace opblame::parser
