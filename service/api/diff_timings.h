// Kernels that are made as before, but take another time.
#pragma once

#include <span>

#include "opblame/v1/diff.pb.h"
#include "trace/comparison.h"

namespace opblame::api {

void AddTimingChanges(std::span<const trace::Comparison> comparisons,
                      const v1::DiffRequest& request, v1::DiffResponse& response);

}  // namespace opblame::api
