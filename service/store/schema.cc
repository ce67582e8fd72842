#include "service/store/schema.h"

#include <array>
#include <cstdint>

#include <absl/time/clock.h>
#include <fmt/core.h>

#include "service/status_macros.h"

namespace opblame::store {
namespace {

constexpr int64_t kApplicationId = 0x6F70626C;  // "opbl"

constexpr const char* kVersion1 = R"sql(
CREATE TABLE runs (
  id            INTEGER PRIMARY KEY AUTOINCREMENT,
  name          TEXT NOT NULL UNIQUE,
  format        TEXT NOT NULL,
  import_time   TEXT NOT NULL,
  rank_count    INTEGER NOT NULL,
  kernel_count  INTEGER NOT NULL,
  fusion_count  INTEGER NOT NULL,
  total_ns      INTEGER NOT NULL,
  problem_count INTEGER NOT NULL
);
CREATE TABLE ranks (
  run_id      INTEGER NOT NULL,
  rank        INTEGER NOT NULL,
  source      TEXT NOT NULL,
  host        TEXT NOT NULL,
  device      INTEGER NOT NULL,
  chip        TEXT NOT NULL,
  total_ns    INTEGER NOT NULL,
  unjoined_ns INTEGER NOT NULL,
  PRIMARY KEY (run_id, rank)
) WITHOUT ROWID;
CREATE TABLE nodes (
  run_id      INTEGER NOT NULL,
  id          INTEGER NOT NULL,
  kind        TEXT NOT NULL,  -- line, statement, operator or kernel
  text        TEXT NOT NULL,
  op_type     TEXT NOT NULL,
  role        TEXT NOT NULL,  -- fusion, single, renamed, inserted, or empty
  model       TEXT NOT NULL,
  compilation TEXT NOT NULL,
  module      TEXT NOT NULL,
  match_key   TEXT,           -- NULL where it equals text
  file        TEXT NOT NULL,
  line        INTEGER NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE steps (
  run_id    INTEGER NOT NULL,
  id        INTEGER NOT NULL,
  from_node INTEGER NOT NULL,
  to_node   INTEGER NOT NULL,
  pass      TEXT NOT NULL,
  inferred  INTEGER NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE kernel_stats (
  run_id    INTEGER NOT NULL,
  rank      INTEGER NOT NULL,
  node_id   INTEGER NOT NULL,
  run_count INTEGER NOT NULL,
  total_ns  INTEGER NOT NULL,
  min_ns    INTEGER NOT NULL,
  max_ns    INTEGER NOT NULL,
  PRIMARY KEY (run_id, rank, node_id)
) WITHOUT ROWID;
CREATE TABLE kernel_memory (
  run_id          INTEGER NOT NULL,
  node_id         INTEGER NOT NULL,
  input_bytes     INTEGER NOT NULL,
  output_bytes    INTEGER NOT NULL,
  weight_bytes    INTEGER NOT NULL,
  workspace_bytes INTEGER NOT NULL,
  total_bytes     INTEGER NOT NULL,
  PRIMARY KEY (run_id, node_id)
) WITHOUT ROWID;
CREATE TABLE fusion_records (
  run_id          INTEGER NOT NULL,
  id              INTEGER NOT NULL,
  node_id         INTEGER NOT NULL,  -- the kernel, which has the name, model and operators
  rank            INTEGER NOT NULL,
  level           INTEGER NOT NULL,
  type            TEXT NOT NULL,
  thread_id       INTEGER NOT NULL,
  timestamp_ticks INTEGER NOT NULL,
  time_ns         INTEGER NOT NULL,
  model_id        INTEGER,
  input_bytes     INTEGER NOT NULL,  -- as recorded: a size that overflowed there is negative
  output_bytes    INTEGER NOT NULL,
  weight_bytes    INTEGER NOT NULL,
  workspace_bytes INTEGER NOT NULL,
  total_bytes     INTEGER NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE problems (
  run_id       INTEGER NOT NULL,
  id           INTEGER NOT NULL,
  kind         TEXT NOT NULL,
  count        INTEGER NOT NULL,
  message      TEXT NOT NULL,
  file         TEXT NOT NULL,
  offset_bytes INTEGER,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;
CREATE TABLE notes (
  run_id INTEGER NOT NULL,
  id     INTEGER NOT NULL,
  text   TEXT NOT NULL,
  PRIMARY KEY (run_id, id)
) WITHOUT ROWID;

CREATE TRIGGER delete_run AFTER DELETE ON runs BEGIN
  DELETE FROM ranks WHERE run_id = old.id;
  DELETE FROM nodes WHERE run_id = old.id;
  DELETE FROM steps WHERE run_id = old.id;
  DELETE FROM kernel_stats WHERE run_id = old.id;
  DELETE FROM kernel_memory WHERE run_id = old.id;
  DELETE FROM fusion_records WHERE run_id = old.id;
  DELETE FROM problems WHERE run_id = old.id;
  DELETE FROM notes WHERE run_id = old.id;
END;

CREATE VIEW kernels AS
  SELECT runs.name AS run, nodes.id AS node_id, model, text AS name, op_type, role,
         coalesce(timing.run_count, 0) AS run_count, coalesce(timing.total_ns, 0) AS total_ns,
         min_ns, max_ns, input_bytes, output_bytes, weight_bytes, workspace_bytes, total_bytes
  FROM runs
  JOIN nodes ON nodes.run_id = runs.id AND kind = 'kernel'
  LEFT JOIN (SELECT run_id, node_id, sum(run_count) AS run_count, sum(total_ns) AS total_ns,
                    min(min_ns) AS min_ns, max(max_ns) AS max_ns
             FROM kernel_stats GROUP BY run_id, node_id) AS timing
    ON timing.run_id = runs.id AND timing.node_id = nodes.id
  LEFT JOIN kernel_memory ON kernel_memory.run_id = runs.id AND kernel_memory.node_id = nodes.id;
CREATE VIEW members AS
  SELECT runs.name AS run, kernel.id AS node_id, kernel.model, kernel.text AS kernel,
         member.text AS member, member.module, inferred
  FROM runs
  JOIN steps ON steps.run_id = runs.id
  JOIN nodes AS kernel ON kernel.run_id = runs.id AND kernel.id = to_node
  JOIN nodes AS member ON member.run_id = runs.id AND member.id = from_node
  WHERE kernel.kind = 'kernel' AND member.kind = 'operator';
)sql";

// Entry N takes a store from version N to N + 1. A released entry never changes.
constexpr std::array kMigrations = {kVersion1};
constexpr int64_t kCurrentVersion = kMigrations.size();

// 0 for an empty database.
absl::StatusOr<int64_t> VersionOf(sqlite::Database& database) {
  int64_t application = 0;
  int64_t version = 0;
  int64_t object_count = 0;
  RETURN_IF_ERROR(
      database.Query("SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, "
                     "pragma_user_version",
                     {}, [&](sqlite::Row row) {
                       application = row.Int();
                       version = row.Int();
                       object_count = row.Int();
                     }));
  if (application == 0 && object_count == 0) return 0;
  if (application != kApplicationId || version < 1) {
    return absl::FailedPreconditionError(
        fmt::format("{} is another program's database; give --db a new file", database.path()));
  }
  if (version > kCurrentVersion) {
    return absl::FailedPreconditionError(
        fmt::format("{} has schema version {}, and this opblame knows only up to {}; upgrade it",
                    database.path(), version, kCurrentVersion));
  }
  return version;
}

absl::Status Migrate(sqlite::Database& database) {
  RETURN_IF_ERROR(database.Script("BEGIN IMMEDIATE"));
  ASSIGN_OR_RETURN(int64_t version, VersionOf(database));  // Another process may have been first.
  for (; version < kCurrentVersion; ++version)
    RETURN_IF_ERROR(database.Script(kMigrations[version]));
  return database.Script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                     kApplicationId, kCurrentVersion));
}

}  // namespace

absl::StatusOr<bool> OpenSchema(sqlite::Database& database) {
  ASSIGN_OR_RETURN(const int64_t version, VersionOf(database));
  if (version == 0) return false;
  if (version < kCurrentVersion) RETURN_IF_ERROR(Migrate(database));
  return true;
}

absl::Status CreateSchema(sqlite::Database& database) {
  // With a write-ahead log, readers never wait for an import. SQLite does not wait its turn to
  // switch to one, as it does for other writes.
  absl::Status status;
  for (int attempt = 0; attempt < 200; ++attempt) {
    status = database.Script("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL");
    if (!absl::IsUnavailable(status)) break;
    absl::SleepFor(absl::Milliseconds(10));
  }
  RETURN_IF_ERROR(status);
  return Migrate(database);
}

}  // namespace opblame::store
