// Records of a synthetic TORCH_TRACE log.
#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

namespace opblame::testing {

inline std::string Artifact(std::string_view name, std::string_view payload,
                            std::string_view more = "") {
  std::string record = fmt::format(
      R"(V0101 00:00:00.0 1 log.py:1] {{"artifact": {{"name": "{}"}}, "frame_id": 0, "frame_compile_id": 0{}}})"
      "\n\t",
      name, more);
  for (const char character : payload)
    record += character == '\n' ? "\n\t" : std::string(1, character);
  return record + '\n';
}

inline std::string Mapping(std::string_view kernels, std::string_view post_to_pre = "",
                           std::string_view more = "") {
  return Artifact(
      "inductor_provenance_tracking_node_mappings",
      fmt::format(R"({{"postToPre": {{{}}}, "cppCodeToPost": {{{}}}}})", post_to_pre, kernels),
      more);
}

}  // namespace opblame::testing
