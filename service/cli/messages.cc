#include "service/cli/messages.h"

#include <google/protobuf/util/json_util.h>

namespace opblame::cli {

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, Zeros zeros) {
  google::protobuf::util::JsonPrintOptions format;
  format.add_whitespace = true;
  format.always_print_primitive_fields = zeros == Zeros::kPrint;
  format.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, format);
  if (!status.ok()) return absl::InternalError(status.ToString());
  return json;
}

}  // namespace opblame::cli
