#include "parser/spelling/spelling.h"

#include <algorithm>
#include <cstdint>

namespace opblame::parser {
namespace {

// With so few edits allowed, trying each at the first difference beats filling a table.
bool IsWithin(std::string_view a, std::string_view b, int edits) {
  const size_t common = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(common);
  b.remove_prefix(common);
  if (a.size() > b.size()) std::swap(a, b);
  if (b.size() - a.size() > static_cast<size_t>(edits)) return false;
  if (a.empty()) return true;
  if (edits-- == 0) return false;
  return IsWithin(a.substr(1), b.substr(1), edits) || IsWithin(a.substr(1), b, edits) ||
         IsWithin(a, b.substr(1), edits) ||
         (a.size() > 1 && a[0] == b[1] && a[1] == b[0] &&
          IsWithin(a.substr(2), b.substr(2), edits));
}

}  // namespace

std::optional<int> EditDistance(std::string_view a, std::string_view b) {
  const auto allowed = std::min<int64_t>(kMaxEdits, std::max(std::ssize(a), std::ssize(b)) / 3);
  for (int edits = 0; edits <= allowed; ++edits) {
    if (IsWithin(a, b, edits)) return edits;
  }
  return std::nullopt;
}

std::string_view NearestOf(std::span<const std::string_view> candidates, std::string_view written) {
  std::string_view nearest;
  int fewest = kMaxEdits + 1;
  for (const std::string_view candidate : candidates) {
    const int edits = EditDistance(written, candidate).value_or(fewest);
    if (edits < fewest) {
      fewest = edits;
      nearest = candidate;
    }
  }
  return nearest;
}

}  // namespace opblame::parser
