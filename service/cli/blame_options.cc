#include "service/cli/blame_options.h"

#include <cmath>

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "parser/io/text.h"
#include "service/cli/messages.h"

namespace opblame::cli {
namespace {

std::vector<std::string> SplitAtCommas(const std::vector<std::string>& texts) {
  std::vector<std::string> words;
  for (const std::string& text : texts) {
    for (const absl::string_view word : absl::StrSplit(text, ','))
      words.push_back(parser::ToValidUtf8({word.data(), word.size()}));
  }
  return words;
}

}  // namespace

void BlameOptions::Declare(Arguments& arguments, std::string_view default_by) {
  arguments.Add(
      {.name = "--by",
       .help = fmt::format("What to charge time to (default: {})", default_by),
       .choices = {"line", "op", "module", "function", "type", "class", "phase", "range"}},
      by_);
  DeclareLibraries(arguments);
}

void BlameOptions::DeclareLibraries(Arguments& arguments) {
  arguments.Add({"--library", "A package or folder that is not your code; may be repeated", "NAME"},
                libraries_);
}

void BlameOptions::DeclarePeaks(Arguments& arguments) {
  arguments.Add(
      {"--peak", "The chip's peaks in TFLOP/s and TB/s, such as f16=989,f32=67,memory=3.35",
       "NAME=N,..."},
      peaks_);
}

v1::BlameBy BlameOptions::by() const {
  if (by_.empty()) return v1::BLAME_BY_UNSPECIFIED;
  return EnumOf<v1::BlameBy>("BLAME_BY_", by_ == "op" ? "operator" : by_);
}

std::vector<std::string> BlameOptions::Libraries() const { return SplitAtCommas(libraries_); }

absl::StatusOr<v1::Peaks> BlameOptions::Peaks() const {
  v1::Peaks peaks;
  for (const std::string& text : SplitAtCommas(peaks_)) {
    const auto [name, figure] =
        std::pair<std::string, std::string>(absl::StrSplit(text, absl::MaxSplits('=', 1)));
    const std::string field_name =
        name == "memory" ? "memory_bytes" : (name == "bf16" ? "f16" : name) + "_flops";
    const auto* field = v1::Peaks::descriptor()->FindFieldByName(field_name);
    const double rate = 1e12 * parser::ParseNumber<double>(figure).value_or(0);
    if (field == nullptr || !std::isfinite(rate) || rate <= 0) {
      return absl::InvalidArgumentError(
          fmt::format("--peak takes f64, f32, tf32, f16, f8 or memory, and a number above 0, such "
                      "as f16=989; not `{}`",
                      text));
    }
    v1::Peaks::GetReflection()->SetDouble(&peaks, field, rate);
  }
  return peaks;
}

}  // namespace opblame::cli
