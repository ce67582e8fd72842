#include "service/ingest/ascend.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "parser/archive/archive.h"
#include "parser/msprof/exported.h"
#include "parser/msprof/raw_records.h"
#include "service/ingest/ascend_run.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace {

namespace msprof = parser::msprof;

bool HasRecords(const msprof::CaptureFiles& capture) {
  return !capture.host.families.empty() ||
         std::ranges::any_of(capture.devices,
                             [](const auto& device) { return !device.second.families.empty(); });
}

// A capture's records are often deleted once they have been exported.
std::vector<msprof::ExportedFiles> ExportsInPlaceOf(
    const std::vector<msprof::CaptureFiles>& captures, std::span<const parser::File> files) {
  if (std::ranges::any_of(captures, HasRecords)) return {};
  return msprof::FindExports(files);
}

std::vector<parser::File> FilesOf(const auto& groups) {
  std::vector<parser::File> files;
  for (const auto& group : groups) {
    for (parser::File& file : group.All()) files.push_back(std::move(file));
  }
  return files;
}

std::vector<parser::File> Select(std::span<const parser::File> files) {
  const std::vector<msprof::CaptureFiles> captures = msprof::FindCaptures(files);
  const std::vector<msprof::ExportedFiles> exports = ExportsInPlaceOf(captures, files);
  return exports.empty() ? FilesOf(captures) : FilesOf(exports);
}

absl::StatusOr<Run> ReadExports(const std::vector<msprof::ExportedFiles>& exports) {
  const auto builder = AscendRun::Make();
  for (const msprof::ExportedFiles& files : exports) {
    ASSIGN_OR_RETURN(const msprof::Capture capture, msprof::ReadExport(files));
    RETURN_IF_ERROR(builder->Add(capture));
  }
  Run run = builder->Finish();
  if (run.stats.empty())
    run.notes.emplace_back("Each kernel's time is in op_summary.csv, or in the raw capture.");
  return run;
}

absl::StatusOr<Run> Read(std::span<const parser::File> files) {
  const std::vector<msprof::CaptureFiles> captures = msprof::FindCaptures(files);
  const std::vector<msprof::ExportedFiles> exports = ExportsInPlaceOf(captures, files);
  return exports.empty() ? ReadRawCaptures(captures, msprof::Detail::kKernels)
                         : ReadExports(exports);
}

}  // namespace

const Format kAscend = {
    "ascend",
    "an Ascend capture (a PROF_* folder that holds host/ and device_<N>/, a folder "
    "or archive of them, or their exported CSV files)",
    Select, Read};

absl::StatusOr<std::vector<msprof::CaptureFiles>> FindRawCaptures(
    std::span<const parser::File> files, std::string_view job, parser::Problems& problems) {
  ASSIGN_OR_RETURN(const std::vector<parser::File> unpacked, parser::Unpack(files, problems));
  std::vector<msprof::CaptureFiles> captures = msprof::FindCaptures(unpacked);
  if (!captures.empty()) return captures;
  return absl::FailedPreconditionError(
      fmt::format("{} needs every event, which a run or a summary does not keep; give the Ascend "
                  "capture itself",
                  job));
}

absl::StatusOr<Run> ReadRawCaptures(
    std::span<const msprof::CaptureFiles> captures, msprof::Detail detail,
    const std::function<absl::Status(const msprof::Capture&)>& visit) {
  const auto builder = AscendRun::Make();
  std::set<std::string> undecoded;
  for (const msprof::CaptureFiles& files : captures) {
    ASSIGN_OR_RETURN(const msprof::Capture capture, msprof::ReadCapture(files, detail));
    RETURN_IF_ERROR(builder->Add(capture));
    if (visit) RETURN_IF_ERROR(visit(capture));
    for (std::string& family : msprof::UndecodedFamilies(files))
      undecoded.insert(std::move(family));
  }
  Run run = builder->Finish();
  run.format = kAscend.name;
  if (!undecoded.empty())
    run.notes.push_back(fmt::format("Not decoded: {}.", fmt::join(undecoded, ", ")));
  return run;
}

}  // namespace opblame::ingest
