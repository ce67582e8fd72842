// The handlers of DiffService.
#pragma once

#include <absl/status/statusor.h>

#include "opblame/v1/diff.pb.h"
#include "parser/io/file.h"
#include "service/api/context.h"

namespace opblame::api {

absl::StatusOr<v1::DiffResponse> Diff(const Context& context, const v1::DiffRequest& request);
absl::StatusOr<v1::LockResponse> Lock(const Context& context, const v1::LockRequest& request);

// `file` under the name that puts it on one side of a Diff: 0 is before, and 1 after.
parser::File OnSide(int side, const parser::File& file);

}  // namespace opblame::api
