#pragma once

#include <functional>

#include <absl/status/status.h>

namespace opblame::store {

// Long work and waiting ask this often whether to go on, and end with its error. It may be empty.
using Check = std::function<absl::Status()>;

inline absl::Status Ask(const Check& check) { return check ? check() : absl::OkStatus(); }

}  // namespace opblame::store
