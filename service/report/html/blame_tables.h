// Who pays for each cost of a run, by each kind of origin. The page only adds these shares up.
#pragma once

#include <span>
#include <vector>

#include "opblame/v1/export.pb.h"
#include "service/report/html/graph_tables.h"
#include "service/report/html/json.h"
#include "service/report/html/table.h"
#include "service/report/picture.h"
#include "trace/attribution.h"

namespace opblame::html {

// Writes the members that hold origins and shares, and returns the source lines that they name.
std::vector<v1::RecordedLine> WriteBlame(const report::Picture& picture,
                                         std::span<const trace::Cost> costs,
                                         const GraphTables& graph, Strings& strings, Json& json);

}  // namespace opblame::html
