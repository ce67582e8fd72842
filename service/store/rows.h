// A run as rows of every table but `runs`. The caller has begun a transaction.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <absl/status/status.h>

#include "service/run/run.h"
#include "service/store/sql.h"

namespace opblame::store {

// In the order of the enumerations.
inline constexpr std::array<std::string_view, 4> kKindNames = {"line", "statement", "operator",
                                                               "kernel"};
inline constexpr std::array<std::string_view, 5> kRoleNames = {"", "fusion", "single", "renamed",
                                                               "inserted"};

// How much the tables hold already of a run that is being added to.
struct Written {
  trace::NodeId node_count = 0;
  trace::StepId step_count = 0;
  int64_t record_count = 0;
};

// Adds the rest of the run's graph, and all of its other parts.
absl::Status WriteRows(sql::Connection& connection, int64_t run_id, const Run& run,
                       const Written& written = {});

// Each adds to `run`. Rows that do not fit together are INTERNAL.
class RowReader {
 public:
  RowReader(sql::Connection& connection, int64_t run_id, Run& run)
      : connection_(connection), run_id_(run_id), run_(run) {}

  absl::Status ReadAll();

  // The graph with its sizes, the problems and the notes: what the ranks have in common.
  absl::Status ReadShared();

  // Those in this range of numbers, with their statistics. The graph must have been read.
  absl::Status ReadRanks(int32_t first, int32_t last);

 private:
  absl::Status ReadNodes();
  absl::Status ReadList(std::string_view name, int32_t first_part = 0, int32_t last_part = 0);
  absl::Status ReadTable(std::string_view table, const sql::Connection::Visit& visit);
  absl::Status Misfit(std::string_view table) const;

  sql::Connection& connection_;
  const int64_t run_id_;
  Run& run_;
};

}  // namespace opblame::store
