#pragma once

#include "opblame/v1/summary.pb.h"
#include "trace/summary.h"

namespace opblame::api {

// The selection must be of compute. `top` is as in SummarizeRequest.
v1::SummarizeResponse DescribeSummary(const trace::Selection& selection,
                                      const trace::SummaryOptions& options, int top = 0);

}  // namespace opblame::api
