#include "service/api/export.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "parser/msprof/reader.h"
#include "service/api/blame_entries.h"
#include "service/api/messages.h"
#include "service/api/render.h"
#include "service/api/selection.h"
#include "service/api/summary.h"
#include "service/ingest/ascend/ascend.h"
#include "service/report/export/export.h"
#include "service/report/html/run_page.h"
#include "service/report/picture.h"
#include "service/report/pprof/pprof.h"
#include "service/report/views/common.h"
#include "service/report/views/export.h"

namespace opblame::api {
namespace {

namespace msprof = parser::msprof;

auto WriterOf(v1::ExportFormat format) {
  if (format == v1::EXPORT_FORMAT_TIMELINE) return exporting::WriteTimeline;
  return format == v1::EXPORT_FORMAT_DB ? exporting::WriteDatabase : exporting::WriteCsv;
}

// The capture's own folder name, made harmless and unique.
std::string FolderFor(std::string_view capture, std::set<std::string>& taken) {
  std::string base(capture.substr(capture.rfind('/') + 1));
  if (base.find_first_not_of('.') == std::string::npos) base = "capture";
  std::string folder = base;
  for (int copy = 2; !taken.insert(folder).second; ++copy)
    folder = fmt::format("{}_{}", base, copy);
  return folder + "/";
}

v1::ExportedFile Exported(std::string_view name, int64_t size_bytes) {
  v1::ExportedFile file;
  file.set_name(std::string(name));
  file.set_size_bytes(size_bytes);
  return file;
}

absl::StatusOr<std::vector<msprof::CaptureFiles>> CapturesFor(const Context& context,
                                                              const v1::ExportRequest& request,
                                                              parser::Problems& problems) {
  constexpr std::string_view kOthers = "or ask for --format html, pprof or timeline";
  if (!request.model().empty() || !request.ranks().empty())
    return absl::InvalidArgumentError(
        "csv and db cannot be narrowed to a model or ranks; leave out --model and --rank");
  if (!request.run().empty()) {
    if (!context.files.empty())
      return absl::InvalidArgumentError(
          "name a stored run in `run`, or upload files, but not both");
    return absl::FailedPreconditionError(
        fmt::format("this format needs every event, which the stored run `{}` does not keep; give "
                    "the Ascend capture itself, {}",
                    request.run(), kOthers));
  }
  auto captures =
      ingest::FindRawCaptures(context.files, context.limits, "an export to csv or db", problems);
  if (!absl::IsFailedPrecondition(captures.status())) return captures;
  return absl::FailedPreconditionError(
      fmt::format("{}, {}", std::string(captures.status().message()), kOthers));
}

absl::StatusOr<v1::ExportResponse> ExportEvents(const Context& context,
                                                const v1::ExportRequest& request) {
  parser::Problems problems;
  ASSIGN_OR_RETURN(const auto captures, CapturesFor(context, request, problems));

  std::mutex mutex;
  std::map<std::string, int64_t> sizes;
  std::set<std::string> folders;
  std::set<std::string> notes;
  const auto write = [&](const msprof::Capture& capture) {
    const std::string folder = captures.size() > 1 ? FolderFor(capture.name, folders) : "";
    for (std::string& note : exporting::NotesOnCounters(capture)) notes.insert(std::move(note));
    return WriterOf(request.format())(capture, [&](std::string_view file, std::string_view bytes) {
      const std::string name = folder + std::string(file);
      RETURN_IF_ERROR(context.output(name, bytes));
      const std::lock_guard lock(mutex);
      sizes[name] += std::ssize(bytes);
      return absl::OkStatus();
    });
  };
  ASSIGN_OR_RETURN(ingest::Run run, ingest::ReadRawCaptures(captures, write));
  run.notes.insert(run.notes.end(), notes.begin(), notes.end());
  problems.Merge(run.problems);

  v1::ExportResponse response;
  for (const auto& [name, size] : sizes) *response.add_files() = Exported(name, size);
  const trace::Selection everything(run);
  *response.mutable_input() = DescribeInput(everything);
  response.set_joined_ns(everything.whole_ns());
  *response.mutable_problems() = ToMessage(problems);
  return response;
}

absl::StatusOr<v1::ExportResponse> ExportTimeline(const Context& context,
                                                  const v1::ExportRequest& request) {
  // A raw Ascend capture has more to show than a run keeps.
  absl::StatusOr<v1::ExportResponse> vendors = absl::FailedPreconditionError("");
  if (request.model().empty() && request.ranks().empty()) vendors = ExportEvents(context, request);
  if (vendors.ok() ? !ingest::HasTorchOperators(context.files, context.limits)
                   : !absl::IsFailedPrecondition(vendors.status()))
    return vendors;
  ASSIGN_OR_RETURN(const auto run, LoadRun(context, request.run(), ingest::Keep::kEvents));
  if (!run->has_times())
    return absl::FailedPreconditionError(
        "the input has no times, so it has no timeline; add its profile");
  ASSIGN_OR_RETURN(const trace::Selection selection, Select(*run, FilterOf(request)));
  ASSIGN_OR_RETURN(const auto libraries, LibrariesOf(request.libraries()));
  int64_t size_bytes = 0;
  RETURN_IF_ERROR(exporting::WriteRunTimeline(selection, libraries,
                                              [&](std::string_view name, std::string_view bytes) {
                                                size_bytes += std::ssize(bytes);
                                                return context.output(name, bytes);
                                              }));
  v1::ExportResponse response;
  *response.add_files() = Exported(exporting::kRunTimelineName, size_bytes);
  if (vendors.ok()) response.mutable_files()->MergeFrom(vendors->files());
  *response.mutable_input() = DescribeInput(selection);
  if (std::ranges::all_of(run->ranks, [](const trace::Rank& rank) { return rank.events.empty(); }))
    response.mutable_input()->add_notes(
        "This input keeps no events, so the timeline is its mean step, end to end.");
  *response.mutable_problems() = ToMessage(run->problems);
  return response;
}

absl::StatusOr<v1::ExportResponse> ExportRun(const Context& context,
                                             const v1::ExportRequest& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const ingest::Run> run, LoadRun(context, request.run()));
  ASSIGN_OR_RETURN(const trace::Selection selection, Select(*run, FilterOf(request)));
  report::Picture picture = {selection, DescribeInput(selection, request.step_count()),
                             ToMessage(run->problems)};
  ASSIGN_OR_RETURN(picture.libraries, LibrariesOf(request.libraries()));

  v1::ExportResponse response;
  std::string_view name = html::kRunPageName;
  std::string bytes;
  if (request.format() == v1::EXPORT_FORMAT_HTML) {
    ASSIGN_OR_RETURN(const trace::Peaks peaks, GivenPeaks(request.peaks()));
    html::RunPage page = html::MakeRunPage(picture, peaks, [&](const trace::Selection& ranks) {
      return DescribeSummary(ranks, {.libraries = picture.libraries,
                                     .peaks = PeaksOf(ranks, peaks),
                                     .given_step_count = request.step_count()});
    });
    bytes = std::move(page.text);
    for (v1::RecordedLine& line : page.lines) *response.add_source_lines() = std::move(line);
  } else {
    const std::string left_out =
        views::LeftOut(v1::ACTIVITY_COMPUTE, {0, selection.NsOf(trace::Activity::kCommunication),
                                              selection.NsOf(trace::Activity::kCopy),
                                              selection.NsOf(trace::Activity::kIdle)});
    if (!left_out.empty())
      picture.input.add_notes(fmt::format("Only compute is drawn. Not in it: {}.", left_out));
    name = pprof::kFileName;
    ASSIGN_OR_RETURN(bytes, pprof::Encode(picture));
  }
  RETURN_IF_ERROR(context.output(name, bytes));

  *response.add_files() = Exported(name, std::ssize(bytes));
  response.set_joined_ns(selection.NsOf(trace::Activity::kCompute));
  *response.mutable_input() = std::move(picture.input);
  *response.mutable_problems() = std::move(picture.problems);
  return response;
}

absl::Status CheckOptionsFit(const v1::ExportRequest& request) {
  const v1::ExportFormat format = request.format();
  if (format != v1::EXPORT_FORMAT_HTML &&
      (request.step_count() != 0 || request.peaks().ByteSizeLong() != 0))
    return absl::InvalidArgumentError("--steps and --peak are only for --format html");
  if (!request.libraries().empty() && format != v1::EXPORT_FORMAT_TIMELINE &&
      format < v1::EXPORT_FORMAT_HTML)
    return absl::InvalidArgumentError("csv and db have no lines; leave out --library");
  return CheckStepCount(request.step_count());
}

}  // namespace

absl::StatusOr<v1::ExportResponse> Export(const Context& context,
                                          const v1::ExportRequest& request) {
  if (!v1::ExportFormat_IsValid(request.format()))
    return absl::InvalidArgumentError("this server does not know that format");
  RETURN_IF_ERROR(ToPrinterOptions(request.render()).status());
  RETURN_IF_ERROR(CheckOptionsFit(request));
  auto* write = ExportEvents;
  if (request.format() == v1::EXPORT_FORMAT_TIMELINE) write = ExportTimeline;
  if (request.format() >= v1::EXPORT_FORMAT_HTML) write = ExportRun;
  ASSIGN_OR_RETURN(v1::ExportResponse response, write(context, request));
  response.set_format(request.format());
  return Rendered(request, std::move(response), views::View);
}

}  // namespace opblame::api
