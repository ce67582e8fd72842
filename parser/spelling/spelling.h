// Finds what a misspelt word was meant to be.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace opblame::parser {

inline constexpr int kMaxEdits = 3;

// The number of insertions, deletions, substitutions and swaps of neighbours that turn `a` into
// `b`, if it is small for their length.
std::optional<int> EditDistance(std::string_view a, std::string_view b);

// The first of the candidates that are nearest to `written`, or "" if none is near.
std::string_view NearestOf(std::span<const std::string_view> candidates, std::string_view written);

}  // namespace opblame::parser
