// A run: the summary of a profile, whatever compiler it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "parser/io/problems.h"
#include "trace/graph.h"

namespace opblame {

// One device of one process.
struct Rank {
  int32_t number = 0;
  std::string source;  // The folder or file that it was read from.
  std::string host;
  int32_t device = 0;
  std::string chip;
  int64_t total_ns = 0;     // Of its kernels.
  int64_t unjoined_ns = 0;  // On its compute cores, but joined to no kernel.

  bool operator==(const Rank&) const = default;
};

// Statistics of some runs of a kernel.
struct Timing {
  int64_t run_count = 0;
  int64_t total_ns = 0;
  int64_t min_ns = 0;
  int64_t max_ns = 0;

  void Add(int64_t ns) { Add({1, ns, ns, ns}); }
  void Add(const Timing& other);
  bool operator==(const Timing&) const = default;
};

struct KernelStats {
  trace::NodeId kernel = 0;
  int32_t rank = 0;  // A Rank::number.
  Timing timing;

  bool operator==(const KernelStats&) const = default;
};

// By rank, and then by kernel.
std::vector<KernelStats> Sorted(std::vector<KernelStats> stats);

// Of a whole run, so that no sum of its times can overflow. It is over a century.
inline constexpr int64_t kMaxTotalNs = int64_t{1} << 62;

struct Memory {
  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;
  uint64_t weight_bytes = 0;
  uint64_t workspace_bytes = 0;
  uint64_t total_bytes = 0;

  bool operator==(const Memory&) const = default;
};

// A fusion as the compiler reported it. Its name, model and operators are those of its kernel.
struct FusionRecord {
  trace::NodeId kernel = 0;
  int32_t rank = 0;  // The first of its process.
  int32_t level = 0;
  std::string type;
  uint32_t thread = 0;
  uint64_t tick = 0;
  int64_t time_ns = 0;
  std::optional<uint32_t> model_id;
  Memory memory;  // As recorded.

  bool operator==(const FusionRecord&) const = default;
};

// The `op_type` of a statement at which the compiler ended one graph and began another.
inline constexpr std::string_view kGraphBreak = "graph break";

struct Run {
  std::string format;
  std::vector<Rank> ranks;  // By number.
  trace::Graph graph;
  std::vector<KernelStats> stats;  // At most one for a kernel and rank; none if it never ran there.
  absl::flat_hash_map<trace::NodeId, Memory> memory;  // Of the kernels for which it is known.
  std::vector<FusionRecord> fusion_records;
  parser::Problems problems;
  std::vector<std::string> notes;  // Things to know that are not damage.
};

}  // namespace opblame
