#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include <absl/time/clock.h>
#include <fmt/core.h>

#include "service/status_macros.h"
#include "service/store/engine.h"
#include "service/store/files.h"
#include "service/store/schema.h"
#include "service/store/sqlite.h"

namespace opblame::store {
namespace {

using sql::Connection;

constexpr int64_t kApplicationId = 0x6F70626C;  // "opbl"
constexpr int64_t kCommitBytes = 256 << 10;     // For the pages that are in use until then.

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

absl::Status Configure(Connection& connection, bool is_new) {
  // Deleting would otherwise write a run's size in zeros, and so fail on a disk that is full.
  RETURN_IF_ERROR(connection.Script("PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST"));
  return is_new ? connection.Script("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
                : absl::OkStatus();
}

// With a write-ahead log, readers never wait for an import; but it needs shared memory, so two
// machines would corrupt it.
absl::Status ChooseJournal(Connection& connection, const std::filesystem::path& path) {
  return connection.Script(IsOnNetwork(path) ? "PRAGMA journal_mode = DELETE"
                                             : "PRAGMA journal_mode = WAL");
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

absl::Status Vacuum(Connection& connection) {
  // Moved pages pass through the log, so a disk that is nearly full takes only small steps.
  for (int step = 4096; step > 0 && connection.RollBack();) {
    int64_t free_count = 0;
    int64_t page_count = 0;
    bool is_incremental = false;
    RETURN_IF_ERROR(connection.Query(
        "SELECT * FROM pragma_freelist_count, pragma_page_count, pragma_auto_vacuum", {},
        [&](sql::Row& row) {
          free_count = row.Int();
          page_count = row.Int();
          is_incremental = row.Int() != 0;
        }));
    if (free_count == 0 || (!is_incremental && free_count < page_count / 4)) break;
    // A store that version 1.0.0 made must be rewritten whole, once that is worth it.
    if (!is_incremental) return connection.Script("PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
    absl::Status status = connection.Script(fmt::format("PRAGMA incremental_vacuum({})", step));
    if (!status.ok() && !absl::IsResourceExhausted(status)) return status;
    if (!status.ok()) step /= 8;
  }
  return absl::OkStatus();
}

class SqliteEngine final : public Engine {
 public:
  SqliteEngine(std::filesystem::path path, bool is_default)
      : path_(std::move(path)), is_default_(is_default) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(bool create, const Check& check) override {
    std::error_code error;  // Opening reports it better.
    if (!std::filesystem::exists(path_, error) && !error) {
      if (was_there_) {
        return absl::UnavailableError(fmt::format(
            "{} has gone; put it back, or restart the server for an empty store", path_.string()));
      }
      if (!create) return nullptr;
    }
    CreatePrivately(path_);
    if (is_default_) MakePrivate(path_);  // Version 1.0.0 let everyone read it.
    RETURN_IF_ERROR(CheckWritable(path_));
    // SQLite does not wait its turn to switch journals, and any open connection is in the way.
    const absl::Time end = absl::Now() + absl::Seconds(3);
    for (std::random_device chance;; absl::SleepFor(absl::Milliseconds(chance() % 50))) {
      ASSIGN_OR_RETURN(sqlite::Database database, sqlite::Database::Open(path_, create));
      database.set_check(check);
      ASSIGN_OR_RETURN(const int64_t version, VersionOf(database));
      if (version == 0 && !create) return nullptr;
      RETURN_IF_ERROR(Configure(database, version == 0));
      // Not only when new: a copy made by VACUUM INTO has no log.
      const absl::Status status = create ? ChooseJournal(database, path_) : absl::OkStatus();
      if (absl::IsUnavailable(status) && absl::Now() < end) continue;
      RETURN_IF_ERROR(status);
      if (version < SqliteSchema().version()) RETURN_IF_ERROR(Migrate(database));
      was_there_ = true;
      return std::make_unique<sqlite::Database>(std::move(database));
    }
  }

  absl::Status BeginReading(Connection& connection) override {
    RETURN_IF_ERROR(connection.Script("BEGIN"));
    return VersionOf(connection).status();
  }

  absl::Status BeginWriting(Connection& connection, std::string_view /*name*/) override {
    RETURN_IF_ERROR(connection.Script("BEGIN IMMEDIATE"));
    return VersionOf(connection).status();
  }

  // A commit that fits the log but not the file as well would leave the disk full for good.
  absl::Status CommitImport(Connection& connection) override {
    RETURN_IF_ERROR(static_cast<sqlite::Database&>(connection).Flush());
    ASSIGN_OR_RETURN(const std::optional<int64_t> bytes,
                     connection.QueryInt("SELECT page_count * page_size FROM pragma_page_count, "
                                         "pragma_page_size"));
    if (CanGrowTo(path_, bytes.value_or(0) + kCommitBytes)) return connection.Script("COMMIT");
    return absl::ResourceExhaustedError(
        fmt::format("{}: the disk is full; make room, and try again", path_.string()));
  }

  void Shrink(Connection& connection) override { Vacuum(connection).IgnoreError(); }

 private:
  const std::filesystem::path path_;
  const bool is_default_;
  std::atomic<bool> was_there_ = false;
};

}  // namespace

std::unique_ptr<Engine> MakeSqliteEngine(std::filesystem::path path, bool is_default) {
  return std::make_unique<SqliteEngine>(std::move(path), is_default);
}

}  // namespace opblame::store
