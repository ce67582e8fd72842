#include "parser/aoa/syntax/spelling.h"

#include <algorithm>

#include "parser/aoa/syntax/token.h"

namespace opblame::parser::aoa {
namespace {

constexpr int kMaxSlips = 3;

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

bool IsTail(std::string_view tail, std::string_view name) {
  return name.size() > tail.size() && name.ends_with(tail) &&
         name[name.size() - tail.size() - 1] == '.';
}

}  // namespace

std::optional<int> Nearness(std::string_view written, std::string_view candidate) {
  const auto allowed =
      std::min<int64_t>(kMaxSlips, std::max(std::ssize(written), std::ssize(candidate)) / 3);
  for (int slips = 0; slips <= allowed; ++slips) {
    if (IsWithin(written, candidate, slips)) return slips;
  }
  if (IsTail(written, candidate) || IsTail(candidate, written)) return kMaxSlips + 1;
  return std::nullopt;
}

std::string_view NearestKeyword(std::string_view written) {
  std::string_view nearest;
  int fewest = kMaxSlips + 1;
  for (Name keyword = 0; keyword <= kReshape; ++keyword) {
    const int slips = Nearness(written, kWords[keyword]).value_or(fewest);
    if (slips < fewest) {
      fewest = slips;
      nearest = kWords[keyword];
    }
  }
  return nearest == written ? "" : nearest;
}

}  // namespace opblame::parser::aoa
