// What a piece of text means. The output format decides how that looks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace opblame::printer {

enum class Style : uint8_t {
  kPlain,
  kHeading,
  kEmphasis,
  kMuted,
  kName,
  kType,
  kField,
  kKeyword,
  kNumber,
  kString,
  kLocation,
  kSuccess,
  kWarning,
  kError,
  kNote,
};

// The style's name in JSON and HTML: "heading" for kHeading.
std::string_view StyleName(Style style);
std::optional<Style> StyleNamed(std::string_view name);

// The parameters of the style's ANSI escape sequence: "1;31" for kError.
std::string_view AnsiCode(Style style);

// CSS for HTML output, in which styled text is `<span class="op-NAME">`. The colours are legible
// on both light and dark pages.
std::string StyleSheet();

}  // namespace opblame::printer
