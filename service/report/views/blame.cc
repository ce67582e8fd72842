#include "service/report/views/blame.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/report/views/common.h"
#include "service/report/views/words.h"

namespace opblame::views {
namespace {

using printer::Doc;
using printer::Shrink;
using printer::Style;

std::string_view NounOf(v1::BlameBy by) {
  if (by == v1::BLAME_BY_LINE) return "line";
  return by == v1::BLAME_BY_MODULE ? "module" : "operator";
}

std::string DurationIfAny(int64_t ns) { return ns > 0 ? Duration(ns) : ""; }

std::string KernelsOf(const v1::BlameEntry& entry) {
  if (entry.kernel_count() == 1 && entry.costliest_kernel() == entry.origin()) return "";
  const std::string_view costliest = entry.costliest_kernel();
  return List({&costliest, 1}, entry.kernel_count());
}

// "model.py:12". The folders are the same for most rows, and `why` has them.
std::string ShortLocation(const v1::BlameEntry& entry) {
  if (!entry.has_source()) return "";
  const std::string location = Location(entry.source());
  return location.substr(location.rfind('/') + 1);
}

// The last part of a module's path, indented by its depth.
std::string Branch(const std::string& path) {
  return std::string(2 * std::ranges::count(path, '/'), ' ') + path.substr(path.rfind('/') + 1);
}

Doc EntryTable(const v1::BlameResponse& response, int width) {
  const bool is_tree = !response.module_tree().empty();
  const auto& entries = is_tree ? response.module_tree() : response.entries();
  if (entries.empty()) return {};
  const bool has_several_models = std::ranges::any_of(
      entries, [&](const v1::BlameEntry& entry) { return entry.model() != entries[0].model(); });
  printer::Table table({
      NumberColumn("estimate"),
      NumberColumn("share"),
      NumberColumn("exclusive"),
      NumberColumn("shared"),
      {.heading = "model", .shrink = Shrink::kReadily, .drop_if_empty = true},
      {.heading = std::string(NounOf(response.by())), .shrink = Shrink::kReluctantly},
      {.heading = "at", .shrink = Shrink::kReluctantly, .drop_if_empty = true},
      {.heading = "in kernel", .shrink = Shrink::kReadily, .drop_if_empty = true},
  });
  for (const v1::BlameEntry& entry : entries) {
    table.AddRow({
        {Estimate(entry), Style::kNumber},
        Share(entry.estimated_ns(), response.total_ns()),
        DurationIfAny(entry.exclusive_ns()),
        DurationIfAny(entry.shared_ns()),
        has_several_models ? entry.model() : "",
        {is_tree ? Branch(entry.origin()) : entry.origin(), Style::kName},
        {ShortLocation(entry), Style::kLocation},
        {KernelsOf(entry), Style::kMuted},
    });
  }
  return Lines({table.ToDoc(width),
                ShownOf(entries.size(), is_tree ? response.module_count() : response.entry_count(),
                        NounOf(response.by()))});
}

Doc Unattributed(const v1::BlameResponse& response) {
  const int64_t ns = response.unattributed_ns();
  if (ns == 0) return {};
  std::string cause = fmt::format("kernels with no recorded {}", NounOf(response.by()));
  if (response.inserted_ns() == ns) {
    cause = "kernels that the compiler inserted";
  } else if (response.inserted_ns() > 0) {
    cause += fmt::format(", {} of it inserted by the compiler", Duration(response.inserted_ns()));
  }
  return printer::Paragraph(fmt::format("{} ({}) is unattributed: {}.", Duration(ns),
                                        Share(ns, response.total_ns()), cause));
}

}  // namespace

Doc View(const v1::BlameResponse& response, int width) {
  return ViewWithSources(response, {}, width);
}

Doc ViewWithSources(const v1::BlameResponse& response, const SourceFiles& sources, int width) {
  const std::string_view noun = NounOf(response.by());
  const bool has_estimates = std::ranges::any_of(
      response.entries(), [](const v1::BlameEntry& entry) { return entry.shared_ns() > 0; });
  return Sections({
      Heading(response.total_ns() == 0
                  ? fmt::format("Kernels by {}, with no times", noun)
                  : fmt::format("{} of kernel time, by {}", Duration(response.total_ns()), noun),
              response.input(), response.problems()),
      response.by() == v1::BLAME_BY_LINE
          ? Lines({AnnotatedSource(response, sources, width),
                   ShownOf(response.entries_size(), response.entry_count(), noun)})
          : EntryTable(response, width),
      Lines({Unattributed(response),
             has_estimates ? Remark("~ marks an estimate: only kernels are timed, so a shared one "
                                    "is split evenly.")
                           : Doc(),
             InputRemarks(response.input())}),
  });
}

}  // namespace opblame::views
