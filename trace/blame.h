// What each thing that the user wrote costs.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "trace/graph.h"

namespace opblame::trace {

// Only kernels have measured cost. Give each kernel once; times must not be negative.
struct KernelTime {
  NodeId kernel = 0;
  int64_t ns = 0;
};

enum class BlameBy : uint8_t {
  kOperator,  // The earliest operators on the chains into a kernel.
  kLine,      // Source lines. Nodes of one file and line are one entry.
  kModule,    // The modules of those operators.
};

struct BlameOptions {
  BlameBy by = BlameBy::kOperator;
  // Rolls modules up to their first so many path parts. 0 keeps whole paths.
  int module_depth = 0;
};

struct BlameEntry {
  NodeId origin = 0;         // For a module, the first operator found in it.
  std::string_view module;   // Set for kModule. Empty for operators outside any module.
  int64_t exclusive_ns = 0;  // Kernels with no origin outside this entry.
  int64_t shared_ns = 0;     // The whole time of its other kernels.
  int64_t estimated_ns = 0;  // Its part, when each kernel is split evenly among its origins.
  std::vector<NodeId> kernels;
};

// The entries' estimates and `unattributed_ns` add up to `total_ns` exactly.
struct BlameReport {
  std::vector<BlameEntry> entries;  // In order of first appearance.
  int64_t total_ns = 0;
  int64_t unattributed_ns = 0;  // Kernels with no origin.
  int64_t inserted_ns = 0;      // The part of that spent in kernels that the compiler inserted.
};

// A kernel of 9 ns made from `a` and `b` gives each 9 shared ns, and estimates of 5 and 4.
BlameReport Blame(const Graph& graph, std::span<const KernelTime> times, BlameOptions options = {});

// The operators that the user wrote and that became `kernel`: those that come from no other
// operator. A single-operator kernel with none is its own origin.
std::vector<NodeId> OriginOperators(const Graph& graph, NodeId kernel);

// The source lines that became `kernel`, by file and line, each once.
std::vector<NodeId> OriginLines(const Graph& graph, NodeId kernel);

}  // namespace opblame::trace
