// How a Tree is stored: flat arrays of small values, with each distinct text kept once.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "printer/tree.h"

namespace opblame::printer::internal {

struct TreeData {
  enum class Kind : uint8_t { kNode, kList, kTuple, kString, kBytes, kAtom, kNone, kUnset };

  // A type, a field's name or a scalar, as each style spells it.
  struct Symbol {
    std::string raw;
    std::string readable;
    int64_t readable_width;
  };

  struct Value {
    bool is_container() const { return kind <= Kind::kTuple; }

    Kind kind;
    uint32_t symbol;
    uint32_t first_edge;
    uint32_t edge_count;
  };

  struct Edge {
    uint32_t name;
    uint32_t value;
  };

  // Every tree starts with these two, so a value's index is one more than its Tree::Id.
  static constexpr uint32_t kNoName = 0;
  static constexpr uint32_t kUnsetValue = 0;

  static const TreeData& Of(const Tree& tree) { return *tree.data_; }

  std::span<const Edge> EdgesOf(const Value& value) const {
    return {edges.data() + value.first_edge, value.edge_count};
  }

  std::vector<Value> values;
  std::vector<Edge> edges;
  std::vector<Symbol> symbols;
  // From text to symbol. Strings and bytes are spelled in their own ways, so they are kept apart.
  absl::flat_hash_map<std::string, uint32_t> words, strings, bytes;
};

}  // namespace opblame::printer::internal
