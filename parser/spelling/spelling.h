// Finds what a misspelt word was meant to be.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace opblame::parser {

inline constexpr int kMaxSlips = 3;

// How many slips (a character added, dropped, changed or swapped with its neighbour) part the two
// words, if they are few for the words' length.
std::optional<int> SlipsBetween(std::string_view a, std::string_view b);

// The first of the candidates that are nearest to `written`, or "" if none is near.
std::string_view NearestOf(std::span<const std::string_view> candidates, std::string_view written);

}  // namespace opblame::parser
