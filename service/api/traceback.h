// The handler of traceback.proto.
#pragma once

#include <absl/status/statusor.h>

#include "opblame/v1/traceback.pb.h"
#include "service/api/context.h"

namespace opblame::api {

absl::StatusOr<v1::BuildTracebacksResponse> BuildTracebacks(
    const Context& context, const v1::BuildTracebacksRequest& request);

}  // namespace opblame::api
