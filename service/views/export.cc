#include "service/views/export.h"

#include <fmt/core.h>

#include "service/views/common.h"
#include "service/views/words.h"

namespace opblame::views {

printer::Doc View(const v1::ExportResponse& response, int width) {
  printer::Table table({NumberColumn(""), {.shrink = printer::Shrink::kReadily}});
  for (const v1::ExportedFile& file : response.files()) {
    table.AddRow({Bytes(file.size_bytes()), {file.name(), printer::Style::kLocation}});
  }
  const v1::InputSummary& input = response.input();
  const int64_t all_ns = response.joined_ns() + input.unjoined_ns();
  const std::string joined =
      fmt::format("{} of the time on the compute cores, {}, was joined to an operator.",
                  Share(response.joined_ns(), all_ns), Duration(response.joined_ns()));
  return Sections({
      Heading("Exported " + Count(response.files_size(), "file"), input, response.problems()),
      table.ToDoc(width),
      Lines({all_ns > 0 ? Remark(joined) : printer::Doc(), InputRemarks(input)}),
  });
}

}  // namespace opblame::views
