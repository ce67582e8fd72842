#include "parser/spelling/spelling.h"

#include <algorithm>
#include <cstdint>

namespace opblame::parser {
namespace {

// With so few slips allowed, trying each at the first difference beats filling a table.
bool IsWithin(std::string_view a, std::string_view b, int slips) {
  const size_t common = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(common);
  b.remove_prefix(common);
  if (a.size() > b.size()) std::swap(a, b);
  if (b.size() - a.size() > static_cast<size_t>(slips)) return false;
  if (a.empty()) return true;
  if (slips-- == 0) return false;
  return IsWithin(a.substr(1), b.substr(1), slips) || IsWithin(a.substr(1), b, slips) ||
         IsWithin(a, b.substr(1), slips) ||
         (a.size() > 1 && a[0] == b[1] && a[1] == b[0] &&
          IsWithin(a.substr(2), b.substr(2), slips));
}

}  // namespace

std::optional<int> SlipsBetween(std::string_view a, std::string_view b) {
  const auto allowed = std::min<int64_t>(kMaxSlips, std::max(std::ssize(a), std::ssize(b)) / 3);
  for (int slips = 0; slips <= allowed; ++slips) {
    if (IsWithin(a, b, slips)) return slips;
  }
  return std::nullopt;
}

std::string_view NearestOf(std::span<const std::string_view> candidates, std::string_view written) {
  std::string_view nearest;
  int fewest = kMaxSlips + 1;
  for (const std::string_view candidate : candidates) {
    const int slips = SlipsBetween(written, candidate).value_or(fewest);
    if (slips < fewest) {
      fewest = slips;
      nearest = candidate;
    }
  }
  return nearest;
}

}  // namespace opblame::parser
