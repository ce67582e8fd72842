// Graphs that the runtime captured from a stream, to replay them. They have no load call around
// their launches, so records of their own give each task's model and operator.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>

#include <absl/status/status.h>

#include "parser/msprof/decode/host_records.h"
#include "parser/msprof/join/host_context.h"
#include "parser/msprof/join/node_operators.h"

namespace opblame::parser::msprof {

class CapturedGraphs {
 public:
  struct Operator {
    NodeOperator op;
    uint32_t model = kNone;
  };

  explicit CapturedGraphs(const HostContext& host) : host_(host) {}

  absl::Status Read();

  // The graph that the task's stream held when it was launched, or kNone.
  uint32_t ModelOf(const TaskTrack& track) const;

  // Null if the task is not described.
  const Operator* OperatorOf(const TaskTrack& track) const;

 private:
  uint32_t ModelWithId(uint32_t id);

  const HostContext& host_;
  std::map<uint32_t, uint32_t> models_;
  // Later graphs use the same streams and task ids, so both are kept by tick.
  std::map<std::pair<uint32_t, uint32_t>, std::map<uint64_t, uint32_t>> stream_models_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, std::map<uint64_t, Operator>> operators_;
};

}  // namespace opblame::parser::msprof
