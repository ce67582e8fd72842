// A capture's records one by one, as they lie in its files, for people to look at.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "parser/io/problems.h"
#include "parser/msprof/layout.h"

namespace opblame::parser::msprof {

// The family whose records Capture::fusions holds, merged. It is not listed here.
inline constexpr std::string_view kFusionFamily = "fusion_op_info";

struct RawField {
  std::string_view name;
  std::string value;  // Numbers are decimal, and hashes and types are resolved.
};

// Makes a record's fields. It is called only for the records that are wanted, since it is slow.
using DescribeRecord = std::function<std::vector<RawField>()>;
using VisitRecord = std::function<void(Place, const DescribeRecord&)>;

// The families that can be listed, in alphabetical order.
std::vector<std::string_view> RawFamilies();

// Visits the records of `family`: the host's, then each device's.
absl::Status ForEachRawRecord(const CaptureFiles& files, std::string_view family,
                              Problems& problems, const VisitRecord& visit);

// The families in the capture that nothing here decodes.
std::vector<std::string> UndecodedFamilies(const CaptureFiles& files);

}  // namespace opblame::parser::msprof
