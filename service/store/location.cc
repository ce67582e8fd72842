#include "service/store/location.h"

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <string>

#include <absl/strings/ascii.h>

namespace opblame::store {
namespace {

// In small letters, with a space before each word and none before an equals sign.
std::string PlainWords(std::string_view text) {
  std::string words = " ";
  for (const char letter : text) {
    if (letter == '=') absl::StripTrailingAsciiWhitespace(&words);
    words += absl::ascii_isspace(letter) ? ' ' : absl::ascii_tolower(letter);
  }
  return words;
}

bool HasAnyOf(std::string_view text, std::initializer_list<std::string_view> parts) {
  const std::string words = PlainWords(text);
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return words.find(part) != std::string::npos; });
}

}  // namespace

bool HasAddressPart(std::string_view text) { return HasAnyOf(text, {"://", "password=", "pwd="}); }

Location KindOf(std::string_view location) {
  if (std::error_code no; std::filesystem::is_regular_file(location, no)) return Location::kFile;
  if (location.starts_with("postgresql://") || location.starts_with("postgres://") ||
      HasAnyOf(location, {" dbname=", " host=", " hostaddr=", " passfile=", " password=", " port=",
                          " service=", " sslmode=", " user="})) {
    return Location::kPostgres;
  }
  // As in USER:PASSWORD@HOST, with its scheme mistyped or left out.
  const bool has_login =
      !location.starts_with('/') && !location.starts_with('.') &&
      location.find('@', std::min(location.find(':'), location.size())) != std::string_view::npos;
  return has_login || HasAddressPart(location) ? Location::kOtherAddress : Location::kFile;
}

}  // namespace opblame::store
