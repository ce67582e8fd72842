// Reads the JSON form of a tree, which docs/printer.md defines.
//
//   {"type": "Var", "fields": [["name", {"str": "x"}], ["shape", {"list": [{"atom": "3"}]}]]}
#pragma once

#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/layout/records.h"

namespace opblame::parser {

// Fails with INVALID_ARGUMENT, as "FILE:LINE:COLUMN: CAUSE". Any depth is fine.
absl::StatusOr<std::vector<TreeRecord>> ReadTreeJson(std::string_view file_name,
                                                     std::string_view text);

}  // namespace opblame::parser
