#include "service/api/export.h"

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "parser/msprof/reader.h"
#include "service/api/messages.h"
#include "service/api/render.h"
#include "service/api/selection.h"
#include "service/export/export.h"
#include "service/ingest/ascend.h"
#include "service/views/export.h"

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

}  // namespace

absl::StatusOr<v1::ExportResponse> Export(const Context& context,
                                          const v1::ExportRequest& request) {
  if (!v1::ExportFormat_IsValid(request.format()))
    return absl::InvalidArgumentError("this server does not know that format");
  RETURN_IF_ERROR(ToPrinterOptions(request.render()).status());
  parser::Problems problems;
  ASSIGN_OR_RETURN(const auto captures,
                   ingest::FindRawCaptures(context.files, context.limits, "an export", problems));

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
  ASSIGN_OR_RETURN(Run run, ingest::ReadRawCaptures(captures, write));
  run.notes.insert(run.notes.end(), notes.begin(), notes.end());
  problems.Merge(run.problems);

  v1::ExportResponse response;
  for (const auto& [name, size] : sizes) {
    v1::ExportedFile& file = *response.add_files();
    file.set_name(name);
    file.set_size_bytes(size);
  }
  ASSIGN_OR_RETURN(const Selection everything, Selection::Of(run, "", {}));
  *response.mutable_input() = everything.DescribeInput();
  response.set_joined_ns(everything.all_models_ns());
  *response.mutable_problems() = ToMessage(problems);
  return Rendered(request, std::move(response), views::View);
}

}  // namespace opblame::api
