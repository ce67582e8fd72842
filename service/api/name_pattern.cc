#include "service/api/name_pattern.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

namespace opblame::api {

NamePattern::NamePattern(std::string_view pattern)
    : parts_(absl::StrSplit(absl::StrReplaceAll(std::string(pattern), {{"…", "*"}}), '*',
                            absl::SkipEmpty())) {}

bool NamePattern::Matches(std::string_view name) const {
  for (const std::string& part : parts_) {
    const auto found =
        std::ranges::search(name, part, {}, absl::ascii_tolower, absl::ascii_tolower);
    if (found.empty()) return false;
    name = {found.end(), name.end()};
  }
  return true;
}

}  // namespace opblame::api
