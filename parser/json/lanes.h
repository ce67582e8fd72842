// Parsing the elements of one array on several threads.
#pragma once

#include <string_view>

#include "parser/io/problems.h"
#include "parser/io/window.h"
#include "parser/json/list_reader.h"

namespace opblame::parser::json {

inline constexpr std::string_view kBadMember = "a member is not JSON; the rest is kept";

// Consumes whole objects from the start of `window`, until it meets something else: damage, the
// array's end, or an element longer than 256 KiB.
void ReadInLanes(Window& window, const ListReader& reader, Problems& problems);

}  // namespace opblame::parser::json
