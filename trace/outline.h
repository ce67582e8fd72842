// What a diff compares: which operators share a kernel, without the compiler's names, and without
// lines or times. A lock file holds exactly this, so it compares as its run does.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/graph.h"

namespace opblame::trace {

// Its texts are views into the graph, or into whatever else it was read from.
struct Outline {
  struct Operator {
    std::string_view key;
    NodeId node = 0;
  };

  struct Kernel {
    std::vector<uint32_t> operators;  // Ascending. Empty if the compiler inserted it.
    std::string inserted_as;          // Then, what it is matched by.
    NodeId node = 0;

    bool is_inserted() const { return operators.empty(); }
  };

  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  // Its kernels hold only its operators.
  struct Model {
    std::string_view name;  // Empty if it is the only one.
    Range operators;
    Range kernels;
  };

  std::vector<Model> models;
  std::vector<Operator> operators;  // In the order in which the kernels first hold them.
  std::vector<Kernel> kernels;
};

// Orders outlines by all but their nodes.
std::strong_ordering Compare(const Outline& a, const Outline& b);

// The outline of these kernels of `graph`.
//
// A kernel's operators are its origin operators, or failing those its source lines, its members, or
// itself. One whose role is unknown and that has none of these is left out, unless all are so.
//
// Models are in order of name. Their kernels are in the order of their operators' nodes, which
// tells apart those with equal keys; where no key repeats and there are no lines, in order of key.
// An inserted kernel follows the one that it follows in `kernels`.
Outline OutlineOf(const Graph& graph, std::span<const NodeId> kernels);

}  // namespace opblame::trace
