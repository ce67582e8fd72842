// A connection to PostgreSQL, through libpq.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "service/store/sql.h"

namespace opblame::store::postgres {

// Fails if libpq would not understand `address`. No error here quotes it: it may hold a password.
absl::Status CheckAddress(const std::string& address);

absl::StatusOr<std::unique_ptr<sql::Connection>> Connect(const std::string& address);

}  // namespace opblame::store::postgres
