#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include <absl/time/clock.h>
#include <fmt/core.h>

#include "service/status_macros.h"
#include "service/store/engine.h"
#include "service/store/schema.h"
#include "service/store/sqlite.h"

namespace opblame::store {
namespace {

using sql::Connection;

constexpr int64_t kApplicationId = 0x6F70626C;  // "opbl"

// 0 for an empty database.
absl::StatusOr<int64_t> VersionOf(Connection& connection) {
  int64_t application = 0;
  int64_t version = 0;
  int64_t object_count = 0;
  RETURN_IF_ERROR(
      connection.Query("SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, "
                       "pragma_user_version",
                       {}, [&](sql::Row& row) {
                         application = row.Int();
                         version = row.Int();
                         object_count = row.Int();
                       }));
  if (application == 0 && object_count == 0) return 0;
  if (application != kApplicationId || version < 1) {
    return absl::FailedPreconditionError(
        fmt::format("{} is another program's database; give --db a new file", connection.name()));
  }
  if (version < SqliteSchema().first_version) {
    return absl::FailedPreconditionError(
        fmt::format("{} has schema version {}, which no release wrote; open it once with opblame "
                    "1.0.0, or give --db a new file",
                    connection.name(), version));
  }
  RETURN_IF_ERROR(CheckVersion(connection, version, SqliteSchema().version()));
  return version;
}

absl::Status Migrate(Connection& connection) {
  const Schema schema = SqliteSchema();
  RETURN_IF_ERROR(connection.Script("BEGIN IMMEDIATE"));
  ASSIGN_OR_RETURN(const int64_t version, VersionOf(connection));  // Another may have been first.
  for (const char* migration : schema.ScriptsAfter(version))
    RETURN_IF_ERROR(connection.Script(migration));
  return connection.Script(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT", kApplicationId,
                  schema.version()));
}

// With a write-ahead log, readers never wait for an import. SQLite does not wait its turn to switch
// to one, as it does for other writes.
absl::Status UseWriteAheadLog(Connection& connection) {
  absl::Status status;
  for (int attempt = 0; attempt < 200; ++attempt) {
    status = connection.Script("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL");
    if (!absl::IsUnavailable(status)) break;
    absl::SleepFor(absl::Milliseconds(10));
  }
  return status;
}

// Even a reader makes the log's files. One who may not write the store would leave them behind as
// their own, and so lock its owner out.
absl::Status CheckWritable(const std::filesystem::path& path) {
  const bool is_read_only = access(path.c_str(), W_OK) != 0 && (errno == EACCES || errno == EROFS);
  if (!is_read_only || access((path.string() + "-wal").c_str(), F_OK) == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("you may not write {}, which SQLite needs even to read it; copy it, or ask a "
                  "server",
                  path.string()));
}

class SqliteEngine final : public Engine {
 public:
  explicit SqliteEngine(std::filesystem::path path) : path_(std::move(path)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(bool create, const Check& check) override {
    std::error_code error;  // Opening reports it better.
    if (!std::filesystem::exists(path_, error) && !error) {
      if (was_there_) {
        return absl::UnavailableError(fmt::format(
            "{} has gone; put it back, or restart the server for an empty store", path_.string()));
      }
      if (!create) return nullptr;
      std::filesystem::create_directories(path_.parent_path(), error);
    }
    RETURN_IF_ERROR(CheckWritable(path_));
    ASSIGN_OR_RETURN(sqlite::Database database, sqlite::Database::Open(path_, create));
    database.set_check(check);
    ASSIGN_OR_RETURN(const int64_t version, VersionOf(database));
    if (version == 0 && !create) return nullptr;
    // Without the limit, a server's log would stay as large as its largest import.
    RETURN_IF_ERROR(
        database.Script("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864"));
    // Not only when new: a copy made by VACUUM INTO has none.
    if (create) RETURN_IF_ERROR(UseWriteAheadLog(database));
    if (version < SqliteSchema().version()) RETURN_IF_ERROR(Migrate(database));
    was_there_ = true;
    return std::make_unique<sqlite::Database>(std::move(database));
  }

  absl::Status BeginReading(Connection& connection) override {
    RETURN_IF_ERROR(connection.Script("BEGIN"));
    return VersionOf(connection).status();
  }

  absl::Status BeginWriting(Connection& connection, std::string_view /*name*/) override {
    RETURN_IF_ERROR(connection.Script("BEGIN IMMEDIATE"));
    return VersionOf(connection).status();
  }

 private:
  const std::filesystem::path path_;
  std::atomic<bool> was_there_ = false;
};

}  // namespace

std::unique_ptr<Engine> MakeSqliteEngine(std::filesystem::path path) {
  return std::make_unique<SqliteEngine>(std::move(path));
}

}  // namespace opblame::store
