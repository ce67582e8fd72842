// What the tasks that move data move: memory copies, and the transfers of collectives.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "parser/msprof/decode/detail_records.h"
#include "parser/msprof/join/host_context.h"
#include "parser/msprof/join/node_operators.h"
#include "parser/msprof/join/spans.h"

namespace opblame::parser::msprof {

class DataMovement {
 public:
  DataMovement(const HostContext& host, Spans& spans, const NodeOperators& operators)
      : host_(host), events_(host.capture.events), spans_(spans), operators_(operators) {}

  absl::Status Read();

  // These add to the capture's events, and return an index there, or kNone.
  uint32_t AddCopy(const TaskTrack& track);
  uint32_t AddTransfer(const Launch& launch, uint32_t node_span, uint32_t communication_span);

 private:
  Collective& CollectiveOf(uint32_t node_span);

  const HostContext& host_;
  Events& events_;
  Spans& spans_;
  const NodeOperators& operators_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, MemcpyInfo> copies_;  // By thread and tick.
  absl::flat_hash_map<uint32_t, uint32_t> collectives_;                    // By node span.
  // By communication span and context. Each task takes the next.
  absl::flat_hash_map<std::pair<uint32_t, uint16_t>, std::vector<HcclInfo>> transfers_;
};

// Fills the device's collectives, once its runs have their launches.
void GatherCollectiveRuns(const Capture& capture, Device& device);

}  // namespace opblame::parser::msprof
