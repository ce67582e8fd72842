// Documents that come from outside the program.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/layout/records.h"
#include "printer/doc.h"

namespace opblame::service {

// Reads a document's JSON form. An error gives the file, the line and the column.
absl::StatusOr<std::vector<parser::DocRecord>> ReadDocRecords(std::string_view file_name,
                                                              std::string_view text);

// The records need not be trusted: a bad one fails with INVALID_ARGUMENT and its index. Text is
// escaped. They may share children, so render the result with limits.
absl::StatusOr<printer::Doc> BuildDoc(std::span<const parser::DocRecord> records);

}  // namespace opblame::service
