#include "service/api/export.h"
#include "service/cli/command.h"
#include "service/cli/inputs.h"
#include "service/cli/output_folder.h"
#include "service/cli/session.h"

namespace opblame::cli {
namespace {

class Export final : public Command {
 public:
  Description Describe() const override {
    return {"export", "Write an Ascend capture as the vendor's files",
            "PROF_000001/ --out results/ --format timeline"};
  }

  void Declare(Arguments& arguments) override {
    AddInputs(arguments, inputs_);
    arguments.Add({"--out", "The folder to write to", "DIR", true}, folder_);
    arguments.Add({.name = "--format",
                   .help = "What to write (default: csv)",
                   .choices = {"csv", "timeline", "db"}},
                  format_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    ASSIGN_OR_RETURN(const Input input, OpenInputs(inputs_));
    v1::ExportRequest request;
    request.set_run(input.run);
    request.set_format(format_ == "timeline" ? v1::EXPORT_FORMAT_TIMELINE
                       : format_ == "db"     ? v1::EXPORT_FORMAT_DB
                                             : v1::EXPORT_FORMAT_CSV);
    session.AskForText(request);
    OutputFolder folder(folder_);
    ASSIGN_OR_RETURN(const v1::ExportResponse response,
                     session.Call(api::Export, request, input.files,
                                  std::bind_front(&OutputFolder::Append, &folder)));
    RETURN_IF_ERROR(folder.Commit());
    return session.Present(response);
  }

 private:
  std::vector<std::string> inputs_;
  std::string folder_;
  std::string format_ = "csv";
};

}  // namespace

void AddExportCommand(Commands& commands) { commands.push_back(std::make_unique<Export>()); }

}  // namespace opblame::cli
