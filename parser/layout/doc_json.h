// Reads the JSON form of a document, which docs/printer.md defines.
//
//   {"op": "group", "doc": ["f(x,", {"op": "line"}, "y)"]}
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/layout/records.h"

namespace opblame::parser {

// Fails with INVALID_ARGUMENT, as "FILE:LINE:COLUMN: CAUSE". Any depth is fine. `is_style`, if
// given, tells which names of styles are known.
absl::StatusOr<std::vector<DocRecord>> ReadDocJson(
    std::string_view file_name, std::string_view text,
    const std::function<bool(std::string_view)>& is_style = nullptr);

}  // namespace opblame::parser
