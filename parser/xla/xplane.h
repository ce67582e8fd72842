// XLA's profile, *.xplane.pb: the optimised modules, and the time of each instruction.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/durations.h"
#include "parser/io/file.h"
#include "parser/io/problems.h"
#include "parser/xla/module.h"

namespace opblame::parser::xla {

enum class Backend : uint8_t { kCpu, kGpu, kTpu };

// The events of one name that one instruction caused on one device.
struct OpEvents {
  std::optional<uint64_t> program_id;
  std::string module_name;  // May be empty.
  std::string instruction;  // Empty for work that XLA did not label, such as a buffer copy.
  std::string event_name;   // On a GPU, the kernel's name, which repeats between instructions.
  int32_t device = 0;
  Durations ps;
};

struct Profile {
  Backend backend = Backend::kCpu;
  std::vector<Module> modules;
  std::vector<OpEvents> ops;
  // On a CPU, the time from the ends of events to the markers of their ops' completion. It is not
  // in `ops`, because it includes waiting for other threads.
  int64_t late_ps = 0;
};

bool IsXplane(const File& file);

// Streams the file twice, since a plane's names come after its events. Host events count only
// where no device has any: beside a GPU they are launches. Fails only if the file cannot be read.
absl::StatusOr<Profile> ReadXplane(const File& file, Problems& problems);

}  // namespace opblame::parser::xla
