// The API's flat documents and trees as the parser's records, which service/report/printing then
// checks.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "opblame/v1/printer.pb.h"
#include "parser/layout/records.h"

namespace opblame::api {

absl::StatusOr<std::vector<parser::DocRecord>> ToRecords(
    const google::protobuf::RepeatedPtrField<v1::DocumentNode>& nodes);
absl::StatusOr<std::vector<parser::TreeRecord>> ToRecords(
    const google::protobuf::RepeatedPtrField<v1::TreeNode>& nodes);

}  // namespace opblame::api
