// Which lines of a log are of one function. Most are called `forward`, and the log has no first
// lines to tell them apart.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "parser/inductor/log.h"

namespace opblame::ingest::pytorch {

void ForEachSource(const parser::inductor::Graph& graph, const auto& visit) {
  for (const auto* nodes : {&graph.pre_grad, &graph.post_grad}) {
    for (const parser::inductor::Node& node : *nodes) {
      if (node.source) visit(*node.source);
    }
  }
  for (const parser::inductor::Kernel& kernel : graph.kernels) {
    for (const parser::inductor::Source& source : kernel.other_sources) visit(source);
  }
}

// Without what Dynamo adds to the name of the part after a graph break.
std::string_view FunctionOf(const parser::inductor::Source& source);

// For each file and line, the lowest line of its function.
using FirstLines = std::map<std::pair<std::string_view, int32_t>, int32_t>;

// Lines are of one function if the same calls lead to them, and it has the same name.
FirstLines FindFirstLines(const parser::inductor::Log& log);

}  // namespace opblame::ingest::pytorch
