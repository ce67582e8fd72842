#include "service/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "parser/io/spool.h"
#include "parser/io/text.h"
#include "printer/render.h"
#include "service/api/render.h"
#include "service/cli/settings.h"

namespace opblame::cli {
namespace {

// A pipe or a file gets whole names, so that they can be searched for.
constexpr int kWidthOfAPipe = 10'000;

int WidthOf(int descriptor) {
  if (const auto columns = parser::ParseNumber<int>(Variable("COLUMNS")); columns > 0)
    return *columns;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return kWidthOfAPipe;
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Terminal::Terminal(int descriptor, std::string_view color, std::optional<int> width)
    : descriptor_(descriptor),
      is_interactive_(isatty(descriptor) == 1 && Variable("TERM") != "dumb") {
  const bool has_color =
      color == "always" || (color == "auto" && is_interactive_ && Variable("NO_COLOR").empty());
  render_options_.set_format(has_color ? v1::TEXT_FORMAT_ANSI : v1::TEXT_FORMAT_PLAIN);
  render_options_.set_width(width > 0 ? *width : WidthOf(descriptor));
}

absl::Status Terminal::Write(std::string_view bytes) const {
  const int error = parser::WriteFully(descriptor_, bytes);
  return error == 0 ? absl::OkStatus() : absl::ErrnoToStatus(error, "cannot write the output");
}

absl::Status Terminal::Print(const printer::Doc& doc) const {
  ASSIGN_OR_RETURN(const printer::RenderOptions options, api::ToPrinterOptions(render_options_));
  return Write(Render({doc, printer::HardLine()}, options));
}

}  // namespace opblame::cli
