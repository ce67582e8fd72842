// Errors that say where in a text they are.
#pragma once

#include <cstddef>
#include <string_view>

#include <absl/status/status.h>

namespace opblame::parser {

// INVALID_ARGUMENT, as "FILE:LINE:COLUMN: CAUSE" for the byte at `offset` of `text`. Lines and
// columns count from 1, and columns count characters.
absl::Status SyntaxError(std::string_view file_name, std::string_view text, size_t offset,
                         std::string_view cause);

}  // namespace opblame::parser
