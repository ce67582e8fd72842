#include "service/cli/settings.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "parser/io/text.h"

namespace opblame::cli {
namespace {

// A number that is not negative, times the value of the unit after it, in any letter case.
std::optional<double> Quantity(std::string_view text, const std::map<std::string, double>& units) {
  text = parser::Trim(text);
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parser::ParseNumber<double>(text.substr(0, end));
  const auto unit = units.find(absl::AsciiStrToLower(std::string(parser::Trim(text.substr(end)))));
  if (!number || unit == units.end()) return std::nullopt;
  return *number * unit->second;
}

}  // namespace

std::string Variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string VariableFor(std::string_view flag) {
  std::string name = "OPBLAME_" + absl::AsciiStrToUpper(std::string(flag.substr(2)));
  std::ranges::replace(name, '-', '_');
  return name;
}

absl::StatusOr<bool> SwitchFromEnvironment(std::string_view flag) {
  const std::string name = VariableFor(flag);
  const std::string text = Variable(name);
  bool is_on = false;
  if (text.empty() || absl::SimpleAtob(text, &is_on)) return is_on;
  return absl::InvalidArgumentError(fmt::format("{} must be true or false, not `{}`", name, text));
}

absl::StatusOr<uint64_t> ParseSize(std::string_view flag, std::string_view text) {
  std::map<std::string, double> units = {{"", 1}, {"b", 1}};
  double decimal = 1;
  double binary = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "b"] = decimal *= 1000;
    units[prefix + "i"] = units[prefix + "ib"] = binary *= 1024;
  }
  const std::optional<double> bytes = Quantity(text, units);
  if (bytes >= 1 && bytes < 1e19) return static_cast<uint64_t>(*bytes);
  return absl::InvalidArgumentError(
      fmt::format("{} takes a size such as 512MiB or 2GB, not `{}`", flag, text));
}

absl::StatusOr<absl::Duration> ParseDuration(std::string_view flag, std::string_view text) {
  constexpr double kCentury = 100 * 365 * 86400.0;
  if (text == "0") return absl::ZeroDuration();
  const std::optional<double> seconds =
      Quantity(text, {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
  if (seconds) return absl::Seconds(std::min(*seconds, kCentury));
  return absl::InvalidArgumentError(
      fmt::format("{} takes a time such as 20s, 5m, 12h or 30d, not `{}`", flag, text));
}

}  // namespace opblame::cli
