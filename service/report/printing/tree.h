// Trees that come from outside the program.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/layout/records.h"
#include "printer/tree.h"

namespace opblame::service {

// Reads a tree's JSON form or Python's `ast.dump` text, whichever `text` is. An error gives the
// file, the line and the column.
absl::StatusOr<std::vector<parser::TreeRecord>> ReadTreeRecords(std::string_view file_name,
                                                                std::string_view text);

// The records need not be trusted: a bad one fails with INVALID_ARGUMENT and its index. They may
// share children, so render the result with limits.
absl::StatusOr<printer::Tree> BuildTree(std::span<const parser::TreeRecord> records);

}  // namespace opblame::service
