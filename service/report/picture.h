// What the page and pprof draw a run from.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "opblame/v1/common.pb.h"
#include "trace/selection.h"

namespace opblame::report {

struct Picture {
  const trace::Selection& selection;
  v1::InputSummary input;
  google::protobuf::RepeatedPtrField<v1::Problem> problems;
  std::vector<std::string> libraries;  // As for trace::Attribution.
};

inline std::string_view NameOf(trace::Role role) {
  constexpr std::array<std::string_view, 5> kNames = {"unknown", "fusion", "single", "renamed",
                                                      "inserted"};
  return kNames[static_cast<size_t>(role)];
}

}  // namespace opblame::report
