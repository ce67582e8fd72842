#include "service/store/engine.h"

#include <fmt/core.h>

namespace opblame::store {

absl::Status CheckVersion(const sql::Connection& connection, int64_t version, int64_t known) {
  if (version <= known) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("{} has schema version {}, and this opblame knows only up to {}; upgrade it",
                  connection.name(), version, known));
}

}  // namespace opblame::store
