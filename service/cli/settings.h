// Settings as people write them, in flags and in the environment.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace opblame::cli {

// Empty if it is not set.
std::string Variable(const std::string& name);

// The variable that stands for a flag: OPBLAME_TLS_CA for --tls-ca.
std::string VariableFor(std::string_view flag);

// Whether the variable for `flag` says yes.
absl::StatusOr<bool> SwitchFromEnvironment(std::string_view flag);

// "512MiB", "2 GB", "1.5Gi" or a count of bytes. `flag` is for the message.
absl::StatusOr<uint64_t> ParseSize(std::string_view flag, std::string_view text);

// "30d", "1.5h", "10m", "20s" or "250ms".
absl::StatusOr<absl::Duration> ParseDuration(std::string_view flag, std::string_view text);

}  // namespace opblame::cli
