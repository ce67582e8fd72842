#include "service/store/sql_store.h"

#include <optional>
#include <utility>

#include <fmt/core.h>

#include "service/status_macros.h"
#include "service/store/add_ranks.h"
#include "service/store/pool.h"
#include "service/store/rows.h"
#include "service/store/run_cache.h"
#include "service/store/run_row.h"

namespace opblame::store {
namespace {

using sql::Connection;

absl::Status NoSuchRun(std::string_view name) {
  return absl::NotFoundError(
      fmt::format("there is no run named `{}`; `opblame runs` lists them", name));
}

absl::StatusOr<RunInfo> Write(Connection& connection, std::string_view name, const ingest::Run& run,
                              const PutOptions& options) {
  ASSIGN_OR_RETURN(const std::optional<RunRow> old, FindRun(connection, name));
  if (old) {
    if (options.if_exists == IfExists::kAddRanks) return AddRanks(connection, *old, run);
    if (!options.request_id.empty() && old->request_id == options.request_id) return old->info;
    if (options.if_exists == IfExists::kRefuse) {
      return absl::AlreadyExistsError(fmt::format(
          "there is a run named `{}` already; choose another name, or --replace it", name));
    }
    RETURN_IF_ERROR(connection.Query("DELETE FROM runs WHERE id = $1", {old->id}));
  }
  RunInfo info = Summarize(name, run);
  ASSIGN_OR_RETURN(const int64_t id, InsertRun(connection, info, options.request_id));
  RETURN_IF_ERROR(WriteRows(connection, id, run));
  return info;
}

class SqlStore final : public Store {
 public:
  SqlStore(std::unique_ptr<Engine> engine, uint64_t cache_bytes)
      : engine_(std::move(engine)), cache_(cache_bytes) {}

  absl::Status Prepare(const Check& check) override {
    const absl::StatusOr<Pool::Lease> connection = pool_.Take(Use::kProbing, true, check);
    absl::Status status =
        connection.ok() ? engine_->BeginReading(**connection) : connection.status();
    if (!status.ok()) cache_.Clear();  // What it holds is served without a look at the version.
    return status;
  }

  absl::StatusOr<RunInfo> Put(std::string_view name, const ingest::Run& run,
                              const PutOptions& options, const Check& check) override {
    ASSIGN_OR_RETURN(const Pool::Lease connection, pool_.Take(Use::kWriting, true, check, name));
    RETURN_IF_ERROR(engine_->BeginWriting(*connection, name));
    ASSIGN_OR_RETURN(RunInfo info, Write(*connection, name, run, options));
    RETURN_IF_ERROR(engine_->CommitImport(*connection));
    if (options.if_exists == IfExists::kReplace) engine_->Shrink(*connection);
    return info;
  }

  absl::StatusOr<std::shared_ptr<const StoredRun>> Get(std::string_view name,
                                                       const Check& check) override {
    ASSIGN_OR_RETURN(const Pool::Lease connection, pool_.Take(Use::kReading, false, check));
    if (connection == nullptr) return NoSuchRun(name);
    ASSIGN_OR_RETURN(const std::optional<int64_t> version,
                     connection->QueryInt("SELECT version FROM runs WHERE name = $1", {name}));
    if (auto cached = version ? cache_.Find(name, *version) : nullptr) return cached;

    cache_.Forget(name);
    RETURN_IF_ERROR(engine_->BeginReading(*connection));
    ASSIGN_OR_RETURN(const std::optional<RunRow> row, FindRun(*connection, name));
    if (!row) return NoSuchRun(name);
    auto stored = std::make_shared<StoredRun>(StoredRun{row->info});
    stored->version = row->version;
    stored->run.format = row->info.format;
    RETURN_IF_ERROR(RowReader(*connection, row->id, stored->run).ReadAll());
    cache_.Keep(stored);
    return stored;
  }

  absl::StatusOr<std::vector<RunInfo>> List(std::string_view after, int64_t limit,
                                            const Check& check) override {
    ASSIGN_OR_RETURN(const Pool::Lease connection, pool_.Take(Use::kReading, false, check));
    if (connection == nullptr) return std::vector<RunInfo>();
    RETURN_IF_ERROR(engine_->BeginReading(*connection));
    return ListRuns(*connection, after, limit);
  }

  absl::Status Delete(std::string_view name, const Check& check) override {
    ASSIGN_OR_RETURN(const Pool::Lease connection, pool_.Take(Use::kWriting, false, check, name));
    if (connection == nullptr) return NoSuchRun(name);
    ASSIGN_OR_RETURN(const bool was_there, DeleteIfOlder(*connection, name, std::nullopt));
    if (!was_there) return NoSuchRun(name);
    engine_->Shrink(*connection);
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> DeleteOlderThan(absl::Time time,
                                                           const Check& check) override {
    ASSIGN_OR_RETURN(const Pool::Lease connection, pool_.Take(Use::kWriting, false, check));
    std::vector<std::string> deleted;
    if (connection == nullptr) return deleted;
    const std::string limit = TimeText(time);
    std::vector<std::string> old;
    RETURN_IF_ERROR(connection->Query("SELECT name FROM runs WHERE import_time < $1 ORDER BY name",
                                      {limit},
                                      [&](sql::Row& row) { old.push_back(row.String()); }));
    for (std::string& name : old) {
      // It may have been imported again meanwhile.
      ASSIGN_OR_RETURN(const bool is_gone, DeleteIfOlder(*connection, name, limit));
      if (is_gone) deleted.push_back(std::move(name));
    }
    if (!deleted.empty()) engine_->Shrink(*connection);
    return deleted;
  }

 private:
  absl::StatusOr<bool> DeleteIfOlder(Connection& connection, std::string_view name,
                                     std::optional<std::string_view> limit) {
    RETURN_IF_ERROR(engine_->BeginWriting(connection, name));
    ASSIGN_OR_RETURN(const std::optional<int64_t> id,
                     connection.QueryInt("DELETE FROM runs WHERE name = $1 AND "
                                         "coalesce(import_time < $2, TRUE) RETURNING id",
                                         {name, limit}));
    RETURN_IF_ERROR(connection.Script("COMMIT"));
    cache_.Forget(name);
    return id.has_value();
  }

  const std::unique_ptr<Engine> engine_;
  Pool pool_{*engine_};
  RunCache cache_;
};

}  // namespace

std::unique_ptr<Store> MakeSqlStore(std::unique_ptr<Engine> engine, uint64_t cache_bytes) {
  return std::make_unique<SqlStore>(std::move(engine), cache_bytes);
}

}  // namespace opblame::store
