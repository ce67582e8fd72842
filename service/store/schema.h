// The store's tables, and how a file is brought up to date. docs/store.md describes them.
#pragma once

#include <absl/status/statusor.h>

#include "service/store/sqlite.h"

namespace opblame::store {

// Whether the database holds a store, which it then migrates if it is old; or is still empty.
// Another program's database, or a newer version's store, is refused untouched.
absl::StatusOr<bool> OpenSchema(sqlite::Database& database);

// Makes an empty database a store. Several processes may do this at once.
absl::Status CreateSchema(sqlite::Database& database);

}  // namespace opblame::store
