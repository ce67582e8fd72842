// What the value of --db means.
#pragma once

#include <cstdint>
#include <string_view>

namespace opblame::store {

// Any but a file may hold a password, so it is never quoted, and never becomes a file's name.
enum class Location : uint8_t { kFile, kPostgres, kOtherAddress };

Location KindOf(std::string_view location);

// Whether it has a part that only an address has, as in "://" or "password=".
bool HasAddressPart(std::string_view text);

}  // namespace opblame::store
