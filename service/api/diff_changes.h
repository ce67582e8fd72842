// The changes of structure in a response: their costs, order, groups and totals.
#pragma once

#include <span>

#include "opblame/v1/diff.pb.h"
#include "trace/comparison.h"

namespace opblame::api {

// The response must already describe its two sides.
void AddChanges(std::span<const trace::Comparison> comparisons, const v1::DiffRequest& request,
                v1::DiffResponse& response);

}  // namespace opblame::api
