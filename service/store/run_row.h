// The table `runs`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "service/store/sql.h"
#include "service/store/store.h"

namespace opblame::store {

struct RunRow {
  int64_t id = 0;
  RunInfo info;
  int64_t version = 0;  // Drawn at random for each write.
  std::string request_id;
};

absl::StatusOr<std::optional<RunRow>> FindRun(sql::Connection& connection, std::string_view name);

absl::StatusOr<std::vector<RunInfo>> ListRuns(sql::Connection& connection, std::string_view after,
                                              int64_t limit);

// Returns its id.
absl::StatusOr<int64_t> InsertRun(sql::Connection& connection, const RunInfo& info,
                                  std::string_view request_id);

absl::Status UpdateRun(sql::Connection& connection, int64_t id, const RunInfo& info);

// What a store says of `run` if it is imported now. Kernels count from `first_node` on.
RunInfo Summarize(std::string_view name, const ingest::Run& run, trace::NodeId first_node = 0);

// As `import_time` has it. Later times sort later.
std::string TimeText(absl::Time time);

}  // namespace opblame::store
