#include "service/cli/suggest.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "parser/spelling/spelling.h"

namespace opblame::cli {
namespace {

// "top" for "--top", and "check" for "aoa check".
std::string_view Bare(std::string_view word) {
  word.remove_prefix(word.rfind(' ') + 1);
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

}  // namespace

std::string Suggestion(std::string_view written, std::span<const std::string> candidates) {
  const std::string word = absl::AsciiStrToLower(std::string(Bare(written)));
  std::vector<std::string_view> bare(candidates.size());
  std::ranges::transform(candidates, bare.begin(), Bare);
  auto found = std::ranges::find(bare, parser::NearestOf(bare, word));
  if (found == bare.end() && !word.empty()) {
    found = std::ranges::find_if(bare, [&](std::string_view candidate) {
      return candidate.starts_with(word) || word.starts_with(candidate);
    });
  }
  if (found == bare.end()) return "";
  return fmt::format("; did you mean `{}`?", candidates[found - bare.begin()]);
}

}  // namespace opblame::cli
