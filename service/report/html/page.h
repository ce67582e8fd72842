// Puts a page together from the files in web/ and its data.
#pragma once

#include <string>
#include <string_view>

#include "service/report/html/json.h"

namespace opblame::html {

struct PageParts {
  std::string_view body;
  std::string_view style;
  std::string_view script;
};

// The page's security policy allows this style and this script, by their hashes, and nothing else.
// Its optional end tags are left out, so that more data can be appended.
std::string Page(const PageParts& parts, const Json& data);

}  // namespace opblame::html
