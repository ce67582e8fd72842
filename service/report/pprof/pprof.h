// A run as a profile for pprof (github.com/google/pprof).
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "service/report/picture.h"

namespace opblame::pprof {

inline constexpr std::string_view kFileName = "profile.pb.gz";

// A gzipped `perftools.profiles.Profile`, with a sample for each share of each kernel. Its stack
// is, from the root: model, modules, line, operator, kernel, as far as they are known. Its values
// are `time`, which adds up to the total, and `origins`, which is 1 and the default without times.
absl::StatusOr<std::string> Encode(const report::Picture& picture);

}  // namespace opblame::pprof
