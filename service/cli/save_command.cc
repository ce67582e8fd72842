#include "service/api/analysis.h"
#include "service/cli/command.h"
#include "service/cli/inputs.h"
#include "service/cli/messages.h"
#include "service/cli/session.h"

namespace opblame::cli {
namespace {

class Save final : public Command {
 public:
  Description Describe() const override {
    return {"save", "Print a whole run, in a form that every command reads",
            "examples/inductor > run.json"};
  }

  void Declare(Arguments& arguments) override {
    AddInputs(arguments, inputs_);
    arguments.Add(
        {.name = "--format", .help = "The form (default: json)", .choices = {"json", "protobuf"}},
        format_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    const bool is_binary = format_ == "protobuf";
    if (is_binary && session.out().is_interactive()) {
      return absl::InvalidArgumentError("protobuf is not text; send it to a file with `> FILE`");
    }
    ASSIGN_OR_RETURN(const Input input, OpenInputs(inputs_, session));
    v1::AnalyzeRequest request;
    request.mutable_save()->set_run(input.run);
    ASSIGN_OR_RETURN(const v1::AnalyzeResponse response,
                     session.Call(api::Analyze, request, input.files));
    const v1::RunFile& run = response.run_file();
    // Zeros would be most of the file.
    ASSIGN_OR_RETURN(const std::string bytes,
                     is_binary ? run.SerializeAsString() : ToJson(run, Zeros::kLeaveOut));
    if (bytes.empty())
      return absl::ResourceExhaustedError(
          "the run is over protobuf's limit of 2 GiB; save fewer ranks at once");
    RETURN_IF_ERROR(session.out().Write(bytes));
    return session.Warn(run.problems());
  }

 private:
  std::vector<std::string> inputs_;
  std::string format_ = "json";
};

}  // namespace

void AddSaveCommand(Commands& commands) { commands.push_back(std::make_unique<Save>()); }

}  // namespace opblame::cli
