// Reads the text of Python's `ast.dump(tree)` or `python3 -m ast`, with any options.
//
//   Expr(value=Constant(value='text'))
#pragma once

#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/layout/records.h"

namespace opblame::parser {

// The tree that `text` spells out. No schema is assumed, so every version of Python is read, and
// fields that the dump omits stay omitted. Strings and bytes are decoded. Numbers, `True`, sets and
// dicts become atoms, as written.
//
// Fails with INVALID_ARGUMENT, as "FILE:LINE:COLUMN: CAUSE". Any depth is fine.
absl::StatusOr<std::vector<TreeRecord>> ReadAstDump(std::string_view file_name,
                                                    std::string_view text);

}  // namespace opblame::parser
