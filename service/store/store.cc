#include "service/store/store.h"

#include <cstdlib>
#include <filesystem>

#include <absl/time/clock.h>

#include "service/store/sqlite_store.h"

namespace opblame::store {
namespace {

std::filesystem::path DataFolder() {
  const char* data_home = std::getenv("XDG_DATA_HOME");
  if (data_home != nullptr && *data_home == '/') return data_home;
  const char* home = std::getenv("HOME");
  return std::filesystem::path(home != nullptr ? home : ".") / ".local/share";
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(std::string_view location) {
  if (location.find("://") != std::string_view::npos) {
    // The location is not quoted, since it may hold a password.
    return absl::UnimplementedError("this version keeps runs only in SQLite; give --db a file");
  }
  return MakeSqliteStore(location.empty() ? DataFolder() / "opblame/runs.db" : location);
}

RunInfo Summarize(std::string_view name, const Run& run) {
  RunInfo info = {
      .name = std::string(name),
      .format = run.format,
      .import_time = absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone()),
      .rank_count = static_cast<int32_t>(run.ranks.size()),
  };
  for (trace::NodeId id = 0; id < run.graph.node_count(); ++id) {
    if (run.graph.kind(id) != trace::NodeKind::kKernel) continue;
    ++info.kernel_count;
    if (run.graph.node(id).role == trace::Role::kFusion) ++info.fusion_count;
  }
  for (const KernelStats& stats : run.stats) info.total_ns += stats.timing.total_ns;
  for (const parser::Problem& problem : run.problems.list()) {
    info.problem_count += static_cast<int64_t>(problem.count);
  }
  return info;
}

}  // namespace opblame::store
