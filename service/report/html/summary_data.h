#pragma once

#include "opblame/v1/summary.pb.h"
#include "service/report/html/json.h"

namespace opblame::html {

// A value for web/summary.js to show.
void WriteSummary(const v1::SummarizeResponse& summary, Json& json);

}  // namespace opblame::html
