#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opblame::api {

// Part of a name, in any letter case. `*` stands for any text, and so does the `…` of a name that
// was copied from a table. The empty pattern matches everything.
class NamePattern {
 public:
  explicit NamePattern(std::string_view pattern);

  bool Matches(std::string_view name) const;
  bool matches_all() const { return parts_.empty(); }

 private:
  std::vector<std::string> parts_;
};

}  // namespace opblame::api
