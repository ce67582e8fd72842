#include "printer/style.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace opblame::printer {
namespace {

struct Look {
  std::string_view name;
  std::string_view ansi;
  std::string_view css;
};

// In the order of `Style`. No look shows on a space, so output may move a style's end over spaces.
constexpr auto kLooks = std::to_array<Look>({
    {"plain", "0", ""},
    {"heading", "1", "font-weight: bold"},
    {"emphasis", "1", "font-weight: bold"},
    {"muted", "2", "opacity: 0.6"},
    {"name", "36", "color: #12909c"},
    {"type", "1", "font-weight: bold"},
    {"field", "34", "color: #3b78e7"},
    {"keyword", "33", "color: #b07800"},
    {"number", "35", "color: #b254c9"},
    {"string", "32", "color: #2a9447"},
    {"location", "34", "color: #3b78e7"},
    {"success", "32", "color: #2a9447"},
    {"warning", "1;33", "color: #b07800; font-weight: bold"},
    {"error", "1;31", "color: #e0403a; font-weight: bold"},
    {"note", "1;34", "color: #3b78e7; font-weight: bold"},
});
static_assert(kLooks.size() == static_cast<size_t>(Style::kNote) + 1);

const Look& LookOf(Style style) {
  const auto index = static_cast<size_t>(style);
  return kLooks[index < kLooks.size() ? index : 0];
}

}  // namespace

std::string_view StyleName(Style style) { return LookOf(style).name; }

std::optional<Style> StyleNamed(std::string_view name) {
  const auto* look = std::ranges::find(kLooks, name, &Look::name);
  if (look == kLooks.end()) return std::nullopt;
  return static_cast<Style>(look - kLooks.begin());
}

std::string_view AnsiCode(Style style) { return LookOf(style).ansi; }

std::string StyleSheet() {
  std::string sheet;
  for (const Look& look : kLooks) {
    if (!look.css.empty()) sheet += fmt::format(".op-{} {{ {} }}\n", look.name, look.css);
  }
  return sheet;
}

}  // namespace opblame::printer
