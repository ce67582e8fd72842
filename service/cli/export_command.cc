#include "parser/io/copies.h"
#include "parser/io/text.h"
#include "service/api/export.h"
#include "service/api/render.h"
#include "service/cli/blame_options.h"
#include "service/cli/command.h"
#include "service/cli/inputs.h"
#include "service/cli/messages.h"
#include "service/cli/output_folder.h"
#include "service/cli/session.h"
#include "service/cli/sources.h"
#include "service/report/html/source_text.h"
#include "service/report/views/export.h"

namespace opblame::cli {
namespace {

uint64_t DigestOfRun(const std::vector<parser::File>& files) {
  constexpr uint64_t kHeadBytes = 4096;
  uint64_t digest = 0;
  for (const parser::File& file : files)
    digest = digest * 31 + DigestOf(file, kHeadBytes) + file.size();
  return digest;
}

class Export final : public Command {
 public:
  Description Describe() const override {
    return {"export", "Write a web page, a timeline, a pprof profile, or Ascend's own files",
            "examples/inductor --out results/ --format html"};
  }

  void Declare(Arguments& arguments) override {
    AddInputs(arguments, inputs_);
    arguments.Add({.name = "--out",
                   .help = "The folder to write to",
                   .value_name = "DIR",
                   .is_required = true,
                   .refuses_empty = true},
                  folder_);
    arguments.Add({.name = "--format",
                   .help = "What to write (default: csv)",
                   .choices = {"csv", "timeline", "db", "html", "pprof"}},
                  format_);
    arguments.Add({"--model", "Only this model, for html, pprof and timeline", "NAME"}, model_);
    arguments.Add({"--rank", "Only these ranks, for html, pprof and timeline", "N,..."}, ranks_);
    blame_.DeclareLibraries(arguments);
    blame_.DeclarePeaks(arguments);
    AddStepCount(arguments, step_count_);
    arguments.Add({"--source-root", "Where to look for the source that html shows", "DIR"},
                  source_roots_);
    arguments.Add({"--no-source", "Copy no text from source files into the page"}, no_source_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    ASSIGN_OR_RETURN(const Input input, OpenInputs(inputs_, session));
    const auto format = EnumOf<v1::ExportFormat>("EXPORT_FORMAT_", format_);
    v1::ExportRequest request;
    request.set_run(input.run);
    request.set_format(format);
    request.set_model(model_);
    request.mutable_ranks()->Add(ranks_.begin(), ranks_.end());
    request.set_step_count(step_count_.value_or(0));
    for (std::string& name : blame_.Libraries()) request.add_libraries(std::move(name));
    ASSIGN_OR_RETURN(*request.mutable_peaks(), blame_.Peaks());
    OutputFolder folder(folder_);
    ASSIGN_OR_RETURN(v1::ExportResponse response,
                     session.Call(api::Export, request, input.files,
                                  std::bind_front(&OutputFolder::Append, &folder)));
    if (format == v1::EXPORT_FORMAT_HTML && !no_source_)
      RETURN_IF_ERROR(AddSourceText(response, folder));
    RETURN_IF_ERROR(folder.Commit(DigestOfRun(input.files)));
    // Rendered here and not by the handler, which does not know what was added.
    session.AskForText(request);
    ASSIGN_OR_RETURN(response, api::Rendered(request, std::move(response), views::View));
    return session.Present(response);
  }

 private:
  absl::Status AddSourceText(v1::ExportResponse& response, OutputFolder& folder) const {
    ASSIGN_OR_RETURN(const views::SourceFiles sources,
                     FindSources(response, source_roots_, inputs_));
    if (sources.empty() || response.files().empty()) return absl::OkStatus();
    for (const auto& [recorded, source] : sources) {
      if (!source.has_changed) response.add_source_files(parser::ToValidUtf8(source.path));
    }
    const std::string text = html::SourceText(response, sources);
    v1::ExportedFile& page = *response.mutable_files(0);
    page.set_size_bytes(page.size_bytes() + std::ssize(text));
    return folder.Append(page.name(), text);
  }

  std::vector<std::string> inputs_;
  std::string folder_;
  std::string format_ = "csv";
  std::string model_;
  std::vector<int> ranks_;
  BlameOptions blame_;
  std::optional<int> step_count_;
  std::vector<std::string> source_roots_;
  bool no_source_ = false;
};

}  // namespace

void AddExportCommand(Commands& commands) { commands.push_back(std::make_unique<Export>()); }

}  // namespace opblame::cli
