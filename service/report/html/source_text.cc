#include "service/report/html/source_text.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>

#include <absl/strings/str_replace.h>

#include "printer/text.h"
#include "service/report/html/json.h"

namespace opblame::html {

std::string SourceText(const v1::ExportResponse& response, const views::SourceFiles& files) {
  constexpr int64_t kContextLines = 20;
  constexpr int64_t kMaxColumns = 500;
  std::map<std::string_view, std::set<int64_t>> shown;
  for (const v1::RecordedLine& line : response.source_lines())
    shown[line.source().file()].insert(line.source().line());

  Json json;
  json.Open('[');
  for (const auto& [recorded, file] : files) {
    json.Open('{').Field("name", recorded).Field("hasChanged", file.has_changed);
    json.Key("lines").Open('[');
    int64_t next = 1;
    for (const int64_t center : shown[recorded]) {
      if (center < 1) continue;
      const int64_t last = std::min<int64_t>(center + kContextLines, std::ssize(file.lines));
      for (next = std::max(next, center - kContextLines); next <= last; ++next) {
        const std::string text = absl::StrReplaceAll(file.lines[next - 1], {{"\t", "    "}});
        json.Row(next, printer::Head(text, kMaxColumns));
      }
    }
    json.Close(']').Close('}');
  }
  return json.Close(']').ToElement("sources");
}

}  // namespace opblame::html
