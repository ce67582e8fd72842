#include "service/store/run_row.h"

#include <random>

#include <absl/time/clock.h>

#include "service/status_macros.h"

namespace opblame::store {
namespace {

RunRow RunIn(sql::Row& row) {
  return {row.Int(),
          {row.String(), row.String(), row.String(), row.Int<int32_t>(), row.Int(), row.Int(),
           row.Int(), row.Int()},
          row.Int(),
          row.String()};
}

// A counter would come round again in a database that is restored from a backup.
int64_t NewVersion() {
  std::random_device chance;
  return std::uniform_int_distribution<int64_t>(1)(chance);
}

}  // namespace

absl::StatusOr<std::optional<RunRow>> FindRun(sql::Connection& connection, std::string_view name) {
  std::optional<RunRow> run;
  RETURN_IF_ERROR(connection.Query("SELECT * FROM runs WHERE name = $1", {name},
                                   [&](sql::Row& row) { run = RunIn(row); }));
  return run;
}

absl::StatusOr<std::vector<RunInfo>> ListRuns(sql::Connection& connection, std::string_view after,
                                              int64_t limit) {
  std::vector<RunInfo> runs;
  RETURN_IF_ERROR(connection.Query("SELECT * FROM runs WHERE name > $1 ORDER BY name LIMIT $2",
                                   {after, limit},
                                   [&](sql::Row& row) { runs.push_back(RunIn(row).info); }));
  return runs;
}

absl::StatusOr<int64_t> InsertRun(sql::Connection& connection, const RunInfo& info,
                                  std::string_view request_id) {
  ASSIGN_OR_RETURN(
      const std::optional<int64_t> id,
      connection.QueryInt(
          "INSERT INTO runs (name, format, import_time, rank_count, kernel_count, fusion_count, "
          "total_ns, problem_count, version, request_id) "
          "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id",
          {info.name, info.format, info.import_time, info.rank_count, info.kernel_count,
           info.fusion_count, info.total_ns, info.problem_count, NewVersion(), request_id}));
  return id.value_or(0);
}

absl::Status UpdateRun(sql::Connection& connection, int64_t id, const RunInfo& info) {
  return connection.Query(
      "UPDATE runs SET import_time = $1, rank_count = $2, kernel_count = $3, fusion_count = $4, "
      "total_ns = $5, problem_count = $6, version = $7 WHERE id = $8",
      {info.import_time, info.rank_count, info.kernel_count, info.fusion_count, info.total_ns,
       info.problem_count, NewVersion(), id});
}

RunInfo Summarize(std::string_view name, const ingest::Run& run, trace::NodeId first_node) {
  RunInfo info = {
      .name = std::string(name),
      .format = run.format,
      .import_time = TimeText(absl::Now()),
      .rank_count = static_cast<int32_t>(run.ranks.size()),
  };
  std::vector<bool> computes(run.graph.node_count(), true);
  for (const trace::Rank& rank : run.ranks) {
    info.total_ns += rank.TotalNs(trace::Activity::kCompute);
    for (const trace::Sample& sample : rank.samples) {
      if (sample.kernel != trace::kNoNode)
        computes[sample.kernel] = sample.activity == trace::Activity::kCompute;
    }
  }
  for (trace::NodeId id = first_node; id < run.graph.node_count(); ++id) {
    if (run.graph.kind(id) != trace::NodeKind::kKernel || !computes[id]) continue;
    ++info.kernel_count;
    if (run.graph.node(id).role == trace::Role::kFusion) ++info.fusion_count;
  }
  for (const parser::Problem& problem : run.problems.list()) {
    info.problem_count += static_cast<int64_t>(problem.count);
  }
  return info;
}

std::string TimeText(absl::Time time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

}  // namespace opblame::store
