// The handlers of aoa.proto.
#pragma once

#include <string_view>

#include <absl/status/statusor.h>

#include "opblame/v1/aoa.pb.h"
#include "service/api/context.h"

namespace opblame::api {

// What the name of each of the context's files starts with.
inline constexpr std::string_view kRulesRole = "rules/";
inline constexpr std::string_view kSourceRole = "source/";
inline constexpr std::string_view kDestinationRole = "destination/";
inline constexpr std::string_view kSaveRulesRole = "save_rules/";

absl::StatusOr<v1::CheckAoaResponse> CheckAoa(const Context& context,
                                              const v1::CheckAoaRequest& request);
absl::StatusOr<v1::ExpandAoaResponse> ExpandAoa(const Context& context,
                                                const v1::ExpandAoaRequest& request);
absl::StatusOr<v1::TraceAoaTensorResponse> TraceAoaTensor(const Context& context,
                                                          const v1::TraceAoaTensorRequest& request);

}  // namespace opblame::api
