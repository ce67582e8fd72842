#include "service/ingest/ascend.h"

#include <algorithm>
#include <iterator>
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

struct Sources {
  std::vector<msprof::CaptureFiles> captures;
  std::vector<msprof::ExportedFiles> exports;
};

// A capture's records are often deleted once they have been exported, and then the export stands
// in. One in no process's folder is taken to repeat whatever records there are.
Sources FindSources(std::span<const parser::File> files) {
  Sources sources = {msprof::FindCaptures(files)};
  std::set<std::string, std::less<>> with_records;
  for (const msprof::CaptureFiles& capture : sources.captures) {
    if (HasRecords(capture))
      with_records.insert({"", std::string(msprof::ProcessFolderOf(capture.name))});
  }
  std::vector<parser::File> others;
  for (const parser::File& file : files) {
    if (!with_records.contains(msprof::ProcessFolderOf(file.name()))) others.push_back(file);
  }
  sources.exports = msprof::FindExports(others);
  if (!sources.exports.empty()) std::erase_if(sources.captures, std::not_fn(HasRecords));
  return sources;
}

std::vector<parser::File> Select(std::span<const parser::File> files) {
  const Sources sources = FindSources(files);
  std::vector<parser::File> own;
  const auto add = [&](const auto& groups) {
    for (const auto& group : groups) std::ranges::move(group.All(), std::back_inserter(own));
  };
  add(sources.captures);
  add(sources.exports);
  return own;
}

absl::StatusOr<Run> ReadSources(const Sources& sources, msprof::Detail detail,
                                const VisitCapture& visit) {
  const auto builder = AscendRun::Make();
  std::set<std::string> undecoded;
  for (const msprof::CaptureFiles& files : sources.captures) {
    ASSIGN_OR_RETURN(const msprof::Capture capture, msprof::ReadCapture(files, detail));
    builder->Add(capture);
    if (visit) RETURN_IF_ERROR(visit(capture));
    for (std::string& family : msprof::UndecodedFamilies(files))
      undecoded.insert(std::move(family));
  }
  for (const msprof::ExportedFiles& files : sources.exports) {
    ASSIGN_OR_RETURN(const msprof::Capture capture, msprof::ReadExport(files));
    builder->Add(capture);
  }
  ASSIGN_OR_RETURN(Run run, builder->Finish());
  run.format = kAscend.name;
  if (!undecoded.empty())
    run.notes.push_back(fmt::format("Not decoded: {}.", fmt::join(undecoded, ", ")));
  if (!sources.exports.empty() && !run.has_times()) {
    run.notes.emplace_back("Each kernel's time is in op_summary.csv, or in the raw capture.");
  }
  return run;
}

// Select() has chosen between records and exports, so these only need sorting into their groups.
absl::StatusOr<Run> Read(std::span<const parser::File> files) {
  return ReadSources({msprof::FindCaptures(files), msprof::FindExports(files)},
                     msprof::Detail::kKernels, {});
}

std::vector<std::vector<parser::File>> Group(std::span<const parser::File> files) {
  std::vector<std::vector<parser::File>> groups;
  for (const msprof::CaptureFiles& capture : msprof::FindCaptures(files))
    groups.push_back(capture.All());
  for (const msprof::ExportedFiles& tables : msprof::FindExports(files))
    groups.push_back(tables.All());
  std::erase_if(groups, [](const std::vector<parser::File>& group) { return group.empty(); });
  return groups;
}

}  // namespace

const Format kAscend = {
    "ascend",
    "an Ascend capture (a PROF_* folder that holds host/ and device_<N>/, a folder "
    "or archive of them, or their exported CSV files)",
    Select, Read, Group};

absl::StatusOr<std::vector<msprof::CaptureFiles>> FindRawCaptures(
    std::span<const parser::File> files, const parser::UnpackLimits& limits, std::string_view job,
    parser::Problems& problems) {
  ASSIGN_OR_RETURN(const std::vector<parser::File> unpacked,
                   parser::Unpack(files, problems, limits));
  std::vector<msprof::CaptureFiles> captures = msprof::FindCaptures(unpacked);
  if (std::ranges::any_of(captures, HasRecords)) return captures;
  return absl::FailedPreconditionError(fmt::format(
      "{} needs every event, which only a raw Ascend capture has; give its PROF_* folder", job));
}

absl::StatusOr<Run> ReadRawCaptures(const std::vector<msprof::CaptureFiles>& captures,
                                    const VisitCapture& visit) {
  return ReadSources({captures}, msprof::Detail::kEvents, visit);
}

}  // namespace opblame::ingest
