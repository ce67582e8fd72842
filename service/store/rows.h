// A run to the rows of the store's tables, and back.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

#include "service/run/run.h"
#include "service/store/sqlite.h"

namespace opblame::store {

// Every table but `runs`.
absl::Status WriteRows(sqlite::Database& database, int64_t run_id, const Run& run);

// Fails with DATA_LOSS if the rows have been edited so that they no longer fit together.
absl::Status ReadRows(sqlite::Database& database, int64_t run_id, Run& run);

}  // namespace opblame::store
