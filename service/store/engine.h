// Where SQLite and PostgreSQL differ: connecting, versions, locks and disk space.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include <absl/status/statusor.h>

#include "service/store/check.h"
#include "service/store/sql.h"

namespace opblame::store {

// An old store is migrated. A newer one, or another program's database, is refused untouched with
// FAILED_PRECONDITION, also if it becomes one between transactions.
class Engine {
 public:
  virtual ~Engine() = default;

  // Null if there is no store yet, unless it is to `create` one.
  virtual absl::StatusOr<std::unique_ptr<sql::Connection>> Connect(bool create,
                                                                   const Check& check) = 0;

  // Begins a transaction that sees one snapshot.
  virtual absl::Status BeginReading(sql::Connection& connection) = 0;

  // Begins a durable transaction, once no other is writing to the run called `name`.
  virtual absl::Status BeginWriting(sql::Connection& connection, std::string_view name) = 0;

  // Commits a transaction that has added to the store.
  virtual absl::Status CommitImport(sql::Connection& connection) = 0;

  // Gives the space of deleted rows back to the disk, as far as it can.
  virtual void Shrink(sql::Connection& connection) = 0;
};

// A new store is private. One that exists keeps its mode, unless it `is_default`.
std::unique_ptr<Engine> MakeSqliteEngine(std::filesystem::path path, bool is_default);
absl::StatusOr<std::unique_ptr<Engine>> MakePostgresEngine(std::string_view address);

// Fails if `version` is past the `known` one.
absl::Status CheckVersion(const sql::Connection& connection, int64_t version, int64_t known);

}  // namespace opblame::store
