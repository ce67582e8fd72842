// A trace's events, sorted out by the process that they are of. A merged file has several.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/file.h"
#include "service/ingest/pytorch/vocabulary.h"
#include "trace/aggregator.h"
#include "trace/host_timeline.h"

namespace opblame::ingest::pytorch {

inline constexpr uint32_t kNoGraphRun = UINT32_MAX;

// Work whose kernel has no node yet.
struct Execution {
  trace::Work work;
  NameId name = kNoName;
  NameId op = kNoName;  // That launched it.
  uint32_t correlation = 0;
  uint32_t external_id = 0;
  uint32_t graph_run = kNoGraphRun;
  uint32_t position = 0;  // Of its call in that.
  trace::Arithmetic arithmetic;
};

// Those that start together keep their order.
void SortByStart(std::deque<Execution>& executions);

struct Process {
  parser::kineto::Header header;  // With its own rank.
  std::string id;                 // As the trace has it.
  int32_t device = 0;             // The first.
  int32_t device_count = 0;
  bool has_other_device_work = false;
  bool has_frames = false;
  bool has_lines = false;
  bool is_from_nsight = false;
  bool has_whole_graphs = false;  // Whose kernels are not listed.
  bool knows_phases = true;
  trace::Interval host_time = {INT64_MAX, INT64_MIN};
  uint32_t first_operator_id = UINT32_MAX;
  uint32_t last_operator_id = 0;
  trace::HostTimeline host;
  std::deque<Execution> executions;  // On its GPUs.
};

absl::StatusOr<std::deque<Process>> ReadProcesses(const parser::File& file, Vocabulary& vocabulary,
                                                  parser::Problems& problems, size_t thread_count);

}  // namespace opblame::ingest::pytorch
