#include "service/store/sqlite_store.h"

#include <optional>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "service/status_macros.h"
#include "service/store/rows.h"
#include "service/store/schema.h"
#include "service/store/sqlite.h"

namespace opblame::store {
namespace {

using sqlite::Database;
using sqlite::Row;

// The columns of `runs` after `id`.
RunInfo InfoIn(Row& row) {
  return {row.String(), row.String(), row.String(), row.Int<int32_t>(),
          row.Int(),    row.Int(),    row.Int(),    row.Int()};
}

absl::Status NoSuchRun(std::string_view name) {
  return absl::NotFoundError(
      fmt::format("there is no run named `{}`; `opblame runs` lists them", name));
}

// Each call makes its own connection, so threads share nothing, and a failure leaves nothing
// behind.
class SqliteStore : public Store {
 public:
  explicit SqliteStore(std::filesystem::path path) : path_(std::move(path)) {}

  absl::Status Prepare() override { return ConnectOrCreate().status(); }

  absl::StatusOr<RunInfo> Put(std::string_view name, const Run& run, bool replace) override {
    RunInfo info = Summarize(name, run);
    ASSIGN_OR_RETURN(Database database, ConnectOrCreate());
    RETURN_IF_ERROR(database.Script("PRAGMA synchronous = FULL; BEGIN IMMEDIATE"));
    if (replace) RETURN_IF_ERROR(database.Query("DELETE FROM runs WHERE name = ?", {name}));
    ASSIGN_OR_RETURN(const std::optional<int64_t> id,
                     database.QueryInt("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) "
                                       "ON CONFLICT (name) DO NOTHING RETURNING id",
                                       {info.name, info.format, info.import_time, info.rank_count,
                                        info.kernel_count, info.fusion_count, info.total_ns,
                                        info.problem_count}));
    if (!id) {
      return absl::AlreadyExistsError(fmt::format(
          "there is a run named `{}` already; choose another name, or --replace it", name));
    }
    RETURN_IF_ERROR(WriteRows(database, *id, run));
    RETURN_IF_ERROR(database.Script("COMMIT"));
    return info;
  }

  absl::StatusOr<StoredRun> Get(std::string_view name) override {
    ASSIGN_OR_RETURN(std::optional<Database> database, Connect());
    if (!database) return NoSuchRun(name);
    RETURN_IF_ERROR(database->Script("BEGIN"));  // One snapshot, whatever is deleted meanwhile.
    std::optional<int64_t> id;
    StoredRun stored;
    RETURN_IF_ERROR(database->Query("SELECT * FROM runs WHERE name = ?", {name}, [&](Row row) {
      id = row.Int();
      stored.info = InfoIn(row);
    }));
    if (!id) return NoSuchRun(name);
    stored.run.format = stored.info.format;
    RETURN_IF_ERROR(ReadRows(*database, *id, stored.run));
    return stored;
  }

  absl::StatusOr<std::vector<RunInfo>> List(std::string_view after, int64_t limit) override {
    ASSIGN_OR_RETURN(std::optional<Database> database, Connect());
    std::vector<RunInfo> runs;
    if (!database) return runs;
    RETURN_IF_ERROR(database->Query("SELECT * FROM runs WHERE name > ? ORDER BY name LIMIT ?",
                                    {after, limit}, [&](Row row) {
                                      row.Int();
                                      runs.push_back(InfoIn(row));
                                    }));
    return runs;
  }

  absl::Status Delete(std::string_view name) override {
    ASSIGN_OR_RETURN(std::optional<Database> database, Connect());
    if (!database) return NoSuchRun(name);
    ASSIGN_OR_RETURN(const std::optional<int64_t> id,
                     database->QueryInt("DELETE FROM runs WHERE name = ? RETURNING id", {name}));
    return id ? absl::OkStatus() : NoSuchRun(name);
  }

 private:
  // Nothing if there is no store yet.
  absl::StatusOr<std::optional<Database>> Connect() const {
    std::error_code error;
    if (!std::filesystem::exists(path_, error) && !error) return std::nullopt;
    ASSIGN_OR_RETURN(Database database, Database::Open(path_, false));
    ASSIGN_OR_RETURN(const bool is_store, OpenSchema(database));
    if (!is_store) return std::nullopt;
    return database;
  }

  absl::StatusOr<Database> ConnectOrCreate() const {
    std::error_code reported_by_open;
    std::filesystem::create_directories(path_.parent_path(), reported_by_open);
    ASSIGN_OR_RETURN(Database database, Database::Open(path_, true));
    ASSIGN_OR_RETURN(const bool is_store, OpenSchema(database));
    if (!is_store) RETURN_IF_ERROR(CreateSchema(database));
    return database;
  }

  const std::filesystem::path path_;
};

}  // namespace

std::unique_ptr<Store> MakeSqliteStore(std::filesystem::path path) {
  return std::make_unique<SqliteStore>(std::move(path));
}

}  // namespace opblame::store
