// The Chrome trace that torch.profiler exports, reduced to the time of each call.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/durations.h"
#include "parser/io/file.h"
#include "parser/io/problems.h"

namespace opblame::parser::inductor {

struct DeviceKernel {
  std::string name;
  Durations ns;
};

// An operator or generated kernel that was called, with all that it called in turn.
struct Call {
  std::string name;  // Such as "aten::mm" or "triton_poi_fused_mul_1".
  // No operator launched it, as in the replay of a CUDA graph. `name` is then the GPU kernel's.
  bool is_bare_kernel = false;
  Durations host_ns;
  Durations device_ns;  // Of each call that launched any: the sum of its kernels.
  std::vector<DeviceKernel> kernels;
};

// The runs of a compiled graph that made the same calls in the same order.
struct GraphRuns {
  std::string cache_key;   // Empty in traces of older versions.
  std::string compile_id;  // Of the region around it. Backward graphs run outside any.
  bool backward = false;
  std::vector<Call> calls;
  Durations between_calls_ns;  // On the host.
};

struct Trace {
  std::string file;
  std::optional<int32_t> rank;
  std::string host;
  std::string chip;  // The name of the machine's first GPU.
  bool has_device_kernels = false;
  std::vector<GraphRuns> graphs;
  std::vector<Call> eager_calls;  // Those outside any graph, one for each name.
  uint64_t event_count = 0;
};

bool IsKinetoTrace(const File& file);

// Streams the file. The format lists GPU kernels after all operators, so 24 bytes are held for
// each operator and launch, and 40 for each kernel. Fails only if the file cannot be read.
absl::StatusOr<Trace> ReadKinetoTrace(const File& file, Problems& problems);

}  // namespace opblame::parser::inductor
