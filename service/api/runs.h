// The handlers of RunService. The .proto files say what they do.
#pragma once

#include <absl/status/statusor.h>

#include "opblame/v1/runs.pb.h"
#include "service/api/context.h"

namespace opblame::api {

absl::StatusOr<v1::ImportRunResponse> ImportRun(const Context& context,
                                                const v1::ImportRunRequest& request);
absl::StatusOr<v1::GetRunResponse> GetRun(const Context& context, const v1::GetRunRequest& request);
absl::StatusOr<v1::ListRunsResponse> ListRuns(const Context& context,
                                              const v1::ListRunsRequest& request);
absl::StatusOr<v1::DeleteRunResponse> DeleteRun(const Context& context,
                                                const v1::DeleteRunRequest& request);

}  // namespace opblame::api
