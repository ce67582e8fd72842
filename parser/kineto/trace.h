// The Chrome trace that torch.profiler exports, from PyTorch 1.9 on, as a stream of events.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "parser/io/file.h"
#include "parser/io/problems.h"

namespace opblame::parser::kineto {

enum class Category : uint8_t {
  kOperator,  // Also an autograd node, a generated kernel's call or a compiled region.
  kAnnotation,
  kPython,   // A frame or a module call. A trace's calls of builtins are left out.
  kLine,     // The time that a frame spent on one line. `opblame profile` adds these.
  kRuntime,  // A call of the GPU's runtime or driver.
  kKernel,
  kCopy,         // Or a fill.
  kOtherDevice,  // Counters and the like, which show that a device was used, but not its kernels.
  kLinkFromForward,  // Each of these starts where the operator or autograd node does.
  kLinkToBackward,
  kBackwardRange,  // Annotations that name a phase, which only other profilers need.
  kOptimizerRange,
};

inline constexpr size_t kCategoryCount = static_cast<size_t>(Category::kOptimizerRange) + 1;

// Texts are as the file has them, and last until the next event. names.h decodes them.
struct Event {
  Category category = Category::kOperator;
  std::string_view name;
  std::string_view process, thread;  // For a device's work, the device and the stream.
  int64_t start_ns = 0;
  int64_t duration_ns = 0;

  // These are counters, so their low 32 bits tell them apart. 0 is none.
  uint32_t correlation = 0;  // Equal on a launch and its work, within one process.
  uint32_t external_id = 0;  // An operator's own. In many files, work repeats its correlation here.
  uint64_t link = 0;         // Equal on the two ends of a link.

  std::optional<int64_t> sequence;  // Equal on a forward operator and its autograd node.
  bool is_backward = false;         // It has the id of a forward thread.
  bool is_collective = false;       // It says so.
  std::optional<int32_t> rank;      // Tools that merge traces add it.
  std::string_view kernel;          // ROCm's launches name theirs.
  std::string_view input_dims, input_types, input_values;  // With record_shapes=True.
  int64_t message_bytes = 0;  // The larger of what a collective takes and gives, if it says.
  std::string_view
      call_stack;  // Only 1.9's, which has the calling lines: innermost first, with ";" between.
};

// What holds for the whole file.
struct Header {
  std::optional<int32_t> rank;
  std::string host;
  std::string chip;           // The name of the machine's first GPU.
  bool has_gpu = false;       // Its name may be empty.
  bool is_cut_short = false;  // It ends before it has listed its devices, or the work of one.
  std::string id;
  int64_t base_ns = 0;  // What times count from, since 1970.
  std::optional<int32_t> world_size;
};

bool IsTrace(const File& file);

// Events come grouped by kind, and not in order of time. Fails only if the file cannot be read.
// With several threads, `visit` is called on any of them, but for one event at a time, in order.
absl::StatusOr<Header> ReadTrace(const File& file, const std::function<void(const Event&)>& visit,
                                 Problems& problems, size_t thread_count = 1);

}  // namespace opblame::parser::kineto
