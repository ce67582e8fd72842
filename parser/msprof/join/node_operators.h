// The operators that each node-level call launched, put together from several families.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "parser/msprof/join/host_context.h"
#include "parser/msprof/join/spans.h"

namespace opblame::parser::msprof {

struct NodeOperator {
  NameId name = 0;
  NameId type = 0;
  uint32_t task_type = kNone;
  uint32_t tensors = kNone;
  NameId attributes = 0;
  uint16_t block_count = 0;
  uint16_t mix_ratio = 0;
  std::optional<bool> is_static;
  std::optional<bool> is_hf32;
  uint32_t contexts = kNone;
  uint32_t next = kNone;  // The same call's next operator.
};

class NodeOperators {
 public:
  NodeOperators(const HostContext& host, Spans& spans) : host_(host), spans_(spans) {}

  absl::Status Read();

  // The first operator of a node span, or of the nearest span around it that has any; or null.
  // Most calls have one. A graph of subtasks has many, and is launched as one task.
  const NodeOperator* First(uint32_t span) const;
  const NodeOperator* Next(const NodeOperator& previous) const { return At(previous.next); }

  // Makes the next operator the first, if there is one: each task takes one in turn.
  void Advance(uint32_t span);

  // The subtasks of an operator, and those of a communication span.
  std::span<const uint16_t> ContextsOf(const NodeOperator& op) const;
  std::span<const uint16_t> ContextsOfCommunication(uint32_t span) const;

 private:
  const NodeOperator* At(uint32_t index) const {
    return index == kNone ? nullptr : &operators_[index];
  }
  uint32_t SpanWithOperators(uint32_t span) const;
  NodeOperator* Find(uint32_t span, NameId name);
  NodeOperator& Append(uint32_t span, NameId name);
  NodeOperator* OwnerOf(uint32_t thread, uint64_t tick, Hash name);
  absl::Status ReadBasics();
  absl::Status ReadContexts();
  absl::Status ReadTensors();
  absl::Status ReadAttributes();

  const HostContext& host_;
  Spans& spans_;
  std::vector<NodeOperator> operators_;
  std::vector<uint32_t> first_;  // For each node span.
  // Only for the rare spans with several operators.
  absl::flat_hash_map<uint32_t, uint32_t> last_;
  absl::flat_hash_map<std::pair<uint32_t, NameId>, uint32_t> later_by_name_;

  std::vector<std::vector<uint16_t>> contexts_;
  absl::flat_hash_map<uint32_t, std::vector<uint16_t>> communication_contexts_;
};

}  // namespace opblame::parser::msprof
