// The handler of ExportService. The .proto file says what it does.
#pragma once

#include <absl/status/statusor.h>

#include "opblame/v1/export.pb.h"
#include "service/api/context.h"

namespace opblame::api {

absl::StatusOr<v1::ExportResponse> Export(const Context& context, const v1::ExportRequest& request);

}  // namespace opblame::api
