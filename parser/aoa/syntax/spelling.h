// Finds what a misspelt word was meant to be.
#pragma once

#include <optional>
#include <string_view>

namespace opblame::parser::aoa {

// How many slips (a character added, dropped, changed or swapped with its neighbour) part the two
// names, if they are few for the names' length. A name that only lacks the other's first
// components, such as `model.`, is near too, but less so than any slip.
std::optional<int> Nearness(std::string_view written, std::string_view candidate);

// The keyword nearest to `written`, or "" if none is near.
std::string_view NearestKeyword(std::string_view written);

}  // namespace opblame::parser::aoa
