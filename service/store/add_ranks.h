#pragma once

#include <absl/status/statusor.h>

#include "service/ingest/run.h"
#include "service/store/run_row.h"
#include "service/store/sql.h"

namespace opblame::store {

// Does IfExists::kAddRanks, within a transaction that is the run's only writer. Of the other ranks
// it reads only the graph, so the thousandth is added as quickly as the second.
absl::StatusOr<RunInfo> AddRanks(sql::Connection& connection, const RunRow& stored,
                                 const ingest::Run& part);

}  // namespace opblame::store
