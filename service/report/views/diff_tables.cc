#include "service/report/views/diff_tables.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "service/report/views/common.h"
#include "service/report/views/diff_words.h"
#include "service/report/views/kernel_names.h"
#include "service/report/views/words.h"

namespace opblame::views {
namespace {

using printer::Doc;
using printer::Shrink;
using printer::Style;

constexpr int kMaxKernelRows = 8;  // For each side.
constexpr size_t kMaxCodeRows = 8;
constexpr int kFewTimingRows = 5;

std::string MadeFrom(const v1::DiffKernel& kernel, int width) {
  std::vector<std::string_view> labels;
  for (const v1::DiffOperator& op : kernel.operators()) labels.push_back(LabelOf(op));
  const auto is_in_name = [&](std::string_view label) {
    return kernel.name().find(label) != std::string::npos;
  };
  if (kernel.sources().empty() && std::ranges::all_of(labels, is_in_name)) return "";
  return ListWithin(std::move(labels), std::min(width / 2, 200));
}

Doc More(int64_t count, std::string_view noun) {
  return count > 0 ? Remark(fmt::format("and {}", Count(count, noun))) : Doc();
}

}  // namespace

Doc KernelRows(const v1::Change& change, int width) {
  printer::Table table({{},
                        NumberColumn(""),
                        {.shrink = Shrink::kReluctantly},
                        {.shrink = Shrink::kReluctantly, .drop_if_empty = true},
                        {.shrink = Shrink::kReluctantly, .drop_if_empty = true}});
  int64_t hidden = 0;
  for (const bool is_after : {false, true}) {
    const auto& kernels = is_after ? change.after_kernels() : change.before_kernels();
    hidden += std::max(kernels.size() - kMaxKernelRows, 0);
    for (int i = 0; i < std::min(kernels.size(), kMaxKernelRows); ++i) {
      const v1::DiffKernel& kernel = kernels[i];
      table.AddRow({{is_after ? "+" : "-", is_after ? Style::kSuccess : Style::kError},
                    {kernel.run_count() > 0 ? Duration(kernel.step_ns()) : "", Style::kNumber},
                    {ShortKernelName(kernel.name()), Style::kName},
                    {LinesOf(kernel), Style::kLocation},
                    MadeFrom(kernel, width)});
    }
  }
  return Lines({table.ToDoc(width), More(hidden, "more kernel")});
}

Doc CodeRows(const v1::Change& change, int width) {
  std::map<std::pair<std::string_view, int32_t>, std::string_view> lines;
  for (const auto& kernel :
       change.after().empty() ? change.before_kernels() : change.after_kernels()) {
    for (const v1::DiffOperator& op : kernel.operators()) {
      if (!op.code().empty()) lines[{op.source().file(), op.source().line()}] = op.code();
    }
  }
  if (lines.empty()) return {};
  printer::Table table({NumberColumn(""), {.shrink = Shrink::kReadily}});
  for (const auto& [place, code] : lines) {
    if (table.row_count() == kMaxCodeRows) break;
    table.AddRow({{fmt::format("{} │", place.second), Style::kMuted}, code});
  }
  return Lines({table.ToDoc(width),
                More(std::ssize(lines) - static_cast<int64_t>(table.row_count()), "more line")});
}

Doc TimingRows(const v1::DiffResponse& response, int width) {
  if (response.timing_changes().empty()) return {};
  printer::Table table(
      {NumberColumn("change"),
       NumberColumn("before"),
       NumberColumn("after"),
       {.heading = "kernel", .shrink = Shrink::kReluctantly},
       {.heading = "made from", .shrink = Shrink::kReadily, .drop_if_empty = true}});
  int64_t shown = 0;
  for (const v1::TimingChange& change : response.timing_changes()) {
    if (!change.too_slow() && shown >= kFewTimingRows) break;
    const std::string lines = LinesOf(change.after());
    table.AddRow({{fmt::format("{:+.1f}%", change.delta_percent()),
                   change.too_slow() ? Style::kError : Style::kPlain},
                  {Duration(change.before_mean_ns()), Style::kNumber},
                  {Duration(change.after_mean_ns()), Style::kNumber},
                  {ShortKernelName(change.after().name()), Style::kName},
                  lines.empty() ? MadeFrom(change.after(), width) : lines});
    ++shown;
  }
  const int64_t hidden = response.timing_change_count() - shown;
  return Lines(
      {table.ToDoc(width),
       hidden > 0 ? Remark(fmt::format("and {} more; --json lists all.", Number(hidden))) : Doc()});
}

}  // namespace opblame::views
