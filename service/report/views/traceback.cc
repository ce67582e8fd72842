#include "service/report/views/traceback.h"

#include <algorithm>
#include <vector>

namespace opblame::views {

using printer::Doc;
using printer::Style;

Doc TracebackView(std::string_view traceback) {
  std::vector<Doc> lines;
  bool is_error = false;
  while (!traceback.empty()) {
    const std::string_view line = traceback.substr(0, traceback.find('\n'));
    traceback.remove_prefix(std::min(line.size() + 1, traceback.size()));
    const size_t bar = std::min(line.find_first_not_of(' '), line.size());
    const size_t text = line.substr(bar).starts_with("|-> ") ? bar + 4 : line.size();
    lines.push_back({printer::Styled(Style::kMuted, line.substr(0, text)),
                     printer::Styled(is_error ? Style::kError : Style::kPlain, line.substr(text))});
    is_error = line.substr(bar) == "| Error";
  }
  return printer::Join(std::move(lines), printer::HardLine());
}

Doc View(const v1::BuildTracebacksResponse& response, int /*width*/) {
  return TracebackView(response.traceback());
}

}  // namespace opblame::views
