// What exports need of a capture beyond its kernels and their times.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "parser/msprof/names.h"

namespace opblame::parser::msprof {

// An index or id that is absent.
inline constexpr uint32_t kNone = UINT32_MAX;

// The layer of the software stack that made a record.
inline constexpr uint16_t kAclLevel = 20000;
inline constexpr uint16_t kModelLevel = 15000;
inline constexpr uint16_t kNodeLevel = 10000;
inline constexpr uint16_t kCommunicationLevel = 5500;
inline constexpr uint16_t kRuntimeLevel = 5000;

// A call into the software stack on the host.
struct ApiCall {
  int64_t time_ns = 0;
  int64_t duration_ns = 0;
  uint32_t thread = 0;
  NameId name = 0;
  NameId item = 0;  // What it was about, such as the operator that it launched.
  uint16_t level = 0;
};

// As recorded. enums.h names the numbers.
struct Tensor {
  uint32_t direction;  // 0 for an input, and 1 for an output.
  uint32_t format;
  uint32_t data_type;
  std::array<int32_t, 8> dims;  // They end at the first 0.
};

// One launch, beyond what joins it to its runs.
struct LaunchDetail {
  uint32_t call = kNone;  // The operator's launch, in Events::calls.
  NameId op_name = 0;
  NameId op_type = 0;
  uint32_t task_type = kNone;  // The graph engine's.
  uint32_t tensors = kNone;    // In Events::tensor_lists.
  NameId attributes = 0;
  uint32_t copy = kNone;      // In Events::copies.
  uint32_t transfer = kNone;  // In Events::transfers.
  uint32_t mix_block_count = 0;
  uint16_t block_count = 0;
  std::optional<bool> is_static;
  std::optional<bool> is_hf32;
};

struct Copy {
  uint64_t bytes = 0;
  uint16_t direction = 0;
};

// An operator that ranks carry out together, such as an all-reduce.
struct Collective {
  uint32_t call = kNone;
  uint32_t model = kNone;
  NameId name = 0;
  NameId op_type = 0;
  NameId algorithm = 0;
  NameId group = 0;
  uint64_t group_hash = 0;
  uint64_t element_count = 0;
  uint32_t rank_count = 0;
  uint8_t data_type = UINT8_MAX;
  bool relays = false;
  bool retries = false;
};

// One task of a collective.
struct Transfer {
  uint32_t collective = kNone;
  bool is_on_main_stream = false;
  NameId name = 0;
  uint32_t local_rank = kNone;
  uint32_t remote_rank = kNone;
  uint32_t plane = kNone;
  uint32_t data_type = kNone;
  uint32_t link_type = kNone;
  uint32_t transport_type = kNone;
  uint32_t rdma_type = kNone;
  uint64_t notify_id = 0;
  uint64_t bytes = 0;
};

struct Events {
  std::vector<ApiCall> calls;          // In the order in which they were written.
  std::vector<LaunchDetail> launches;  // For each of Capture::launches.
  std::vector<std::vector<Tensor>> tensor_lists;
  std::vector<Copy> copies;
  std::vector<Collective> collectives;
  std::vector<Transfer> transfers;
};

// One run of a collective, from the start of its first task on the main stream to the last's end.
struct CollectiveRun {
  uint32_t collective = 0;
  std::string name;  // As the vendor makes it unique: NAME_GROUP_INDEX_ITERATION.
  int64_t time_ns = 0;
  int64_t duration_ns = 0;
  std::vector<uint32_t> runs;  // In Device::runs.
};

// One iteration of a model, or one step that the framework marked.
struct Step {
  uint64_t model_id = 0;
  uint64_t iteration = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  std::optional<int64_t> forward_start_ns;
  std::optional<int64_t> backward_end_ns;
};

// What one kind of core counted during a run.
struct CoreCounts {
  uint64_t cycles = 0;
  std::array<uint64_t, 8> events = {};  // As CoreSetup::events lists them.
  double megahertz = 0;
};

// One kind of core, and what it was told to count.
struct CoreSetup {
  int count = 0;
  double megahertz = 0;
  std::string metric_set;
  std::vector<uint32_t> events;
};

// In DeviceEvents::counts. A mixed kernel has both, and chips with one kind of core only `cube`.
struct RunCounts {
  uint32_t cube = kNone;
  uint32_t vector = kNone;
};

struct DeviceEvents {
  CoreSetup cube;
  CoreSetup vector;
  std::vector<CoreCounts> counts;
  std::vector<RunCounts> run_counts;       // For each run, unless the device counted nothing.
  std::vector<CollectiveRun> collectives;  // By start time.
  std::vector<Step> steps;                 // By end time.
};

}  // namespace opblame::parser::msprof
