// A run's time as stacks of origins: module, line, operator, kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "opblame/v1/common.pb.h"
#include "service/run/run.h"
#include "trace/graph.h"

namespace opblame::stacks {

struct Kernel {
  trace::NodeId id = 0;
  Timing timing;
  uint64_t memory_bytes = 0;
};

// What a picture is drawn from.
struct Profile {
  const trace::Graph* graph = nullptr;
  std::vector<Kernel> kernels;  // Costliest first.
  v1::InputSummary input;
  google::protobuf::RepeatedPtrField<v1::Problem> problems;
};

// One origin's part of a kernel. With neither a line nor an operator, it is unattributed.
struct Share {
  std::optional<trace::NodeId> line;
  std::optional<trace::NodeId> op;  // The kernel itself, if that is just what the user launched.
  int64_t ns = 0;
};

// Splits a kernel evenly among its lines, as trace::Blame does, and each line's part evenly among
// that line's operators. With no lines, it is split among its operators. There is at least one
// share, and they add up to the kernel's time exactly.
std::vector<Share> SharesOf(const trace::Graph& graph, const Kernel& kernel);

// The modules around a share, outermost first: "attn", "attn/qkv". Levels past the 32nd are cut.
std::vector<std::string_view> ModulesOf(const trace::Graph& graph, const Share& share);

// "fusion", "inserted" and so on.
std::string_view NameOf(trace::Role role);

}  // namespace opblame::stacks
