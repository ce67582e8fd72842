#include "service/report/views/runs.h"

#include <fmt/format.h>

#include "service/report/views/common.h"
#include "service/report/views/words.h"

namespace opblame::views {
namespace {

using printer::Doc;
using printer::Shrink;
using printer::Style;

Doc Summary(const v1::Run& run) {
  return {
      printer::Styled(Style::kName, "run:" + run.name()), ": ",
      printer::Paragraph(fmt::format(
          "{} ({} fused) took {} on {}", Count(run.kernel_count(), "kernel"),
          Number(run.fusion_count()), Duration(run.total_ns()), Count(run.rank_count(), "rank")))};
}

}  // namespace

Doc View(const v1::ImportRunResponse& response, int /*width*/) {
  return {"Imported ", Summary(response.run())};
}

Doc View(const v1::GetRunResponse& response, int width) {
  printer::Table ranks({NumberColumn("rank"),
                        NumberColumn("time"),
                        NumberColumn("unjoined"),
                        {.heading = "chip", .drop_if_empty = true},
                        {.heading = "host", .shrink = Shrink::kReadily, .drop_if_empty = true},
                        NumberColumn("device"),
                        {.heading = "source", .shrink = Shrink::kReadily}});
  for (const v1::Rank& rank : response.ranks()) {
    ranks.AddRow({fmt::to_string(rank.number()),
                  {Duration(rank.total_ns()), Style::kNumber},
                  rank.unjoined_ns() > 0 ? Duration(rank.unjoined_ns()) : "",
                  rank.chip(),
                  rank.host(),
                  fmt::to_string(rank.device()),
                  {rank.source(), Style::kLocation}});
  }
  const v1::Run& run = response.run();
  return Sections({
      Lines({Summary(run),
             Remark(fmt::format("Imported from {} files at {}.", run.format(), run.import_time())),
             response.models().empty()
                 ? Doc()
                 : Remark("Models: " + ListWithin(ViewsOf(response.models()), 1000))}),
      ranks.ToDoc(width),
  });
}

Doc View(const v1::ListRunsResponse& response, int width) {
  if (response.runs().empty()) return "No runs. Keep one with `opblame import INPUT --name NAME`.";
  printer::Table table({{.heading = "name", .shrink = Shrink::kReluctantly},
                        {.heading = "format"},
                        {.heading = "imported"},
                        NumberColumn("ranks"),
                        NumberColumn("kernels"),
                        NumberColumn("fused"),
                        NumberColumn("time"),
                        NumberColumn("problems")});
  for (const v1::Run& run : response.runs()) {
    table.AddRow({{run.name(), Style::kName},
                  run.format(),
                  {run.import_time(), Style::kMuted},
                  Number(run.rank_count()),
                  Number(run.kernel_count()),
                  Number(run.fusion_count()),
                  {Duration(run.total_ns()), Style::kNumber},
                  {run.problem_count() > 0 ? Number(run.problem_count()) : "", Style::kWarning}});
  }
  return table.ToDoc(width);
}

Doc View(const v1::DeleteRunResponse& /*response*/, int /*width*/) { return "Deleted."; }

}  // namespace opblame::views
