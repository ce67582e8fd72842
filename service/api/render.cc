#include "service/api/render.h"

namespace opblame::api {

absl::StatusOr<printer::RenderOptions> ToPrinterOptions(const v1::RenderOptions& options) {
  if (options.width() < 0) return absl::InvalidArgumentError("`width` must not be negative");
  printer::RenderOptions converted = {.width = options.width() == 0 ? 100 : options.width()};
  if (options.format() == v1::TEXT_FORMAT_ANSI) converted.format = printer::Format::kAnsi;
  if (options.format() == v1::TEXT_FORMAT_HTML) converted.format = printer::Format::kHtml;
  return converted;
}

}  // namespace opblame::api
