// What the handlers that blame have in common.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "opblame/v1/blame.pb.h"
#include "opblame/v1/kernels.pb.h"
#include "trace/blame.h"
#include "trace/stragglers.h"

namespace opblame::api {

// Nothing if it is unspecified.
absl::StatusOr<std::optional<trace::BlameBy>> BlameByOf(v1::BlameBy by);
inline v1::BlameBy ToMessage(trace::BlameBy by) {
  return static_cast<v1::BlameBy>(static_cast<int>(by) + 1);
}

absl::StatusOr<std::vector<std::string>> LibrariesOf(
    const google::protobuf::RepeatedPtrField<std::string>& names);

// Those of the selection's chip, but for any that are `given`.
absl::StatusOr<trace::Peaks> PeaksFor(const trace::Selection& selection, const v1::Peaks& given);
// Those alone, once checked.
absl::StatusOr<trace::Peaks> GivenPeaks(const v1::Peaks& given);
v1::Peaks ToMessage(const trace::Peaks& peaks);

v1::BlameEntry DescribeEntry(const trace::Graph& graph, trace::BlameBy by,
                             const trace::BlameEntry& entry);

v1::Straggler DescribeStraggler(const trace::Graph& graph, const trace::Straggler& straggler);

}  // namespace opblame::api
