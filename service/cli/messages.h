// Between the API's messages and what people type and read.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/ascii.h>
#include <google/protobuf/message.h>

namespace opblame::cli {

// How many entries of a list are printed unless --top is given.
inline constexpr int kTopInText = 20;

// The value that is spelled `prefix` and then `choice` in capitals. There must be one.
template <typename Enum>
Enum EnumOf(const std::string& prefix, const std::string& choice) {
  return static_cast<Enum>(google::protobuf::GetEnumDescriptor<Enum>()
                               ->FindValueByName(prefix + absl::AsciiStrToUpper(choice))
                               ->number());
}

enum class Zeros : uint8_t { kPrint, kLeaveOut };

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, Zeros zeros);

}  // namespace opblame::cli
