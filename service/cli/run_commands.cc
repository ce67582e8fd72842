// import and runs.
#include "service/api/render.h"
#include "service/api/runs.h"
#include "service/cli/command.h"
#include "service/cli/inputs.h"
#include "service/cli/session.h"
#include "service/views/runs.h"

namespace opblame::cli {
namespace {

class Import final : public Command {
 public:
  Description Describe() const override {
    return {"import", "Keep a profile's summary in the store, as run:NAME",
            "PROF_000001/ --name baseline"};
  }

  void Declare(Arguments& arguments) override {
    AddInputs(arguments, inputs_);
    arguments.Add({"--name", "What to call the run", "NAME", true}, name_);
    arguments.Add({"--replace", "Replace a run of that name"}, replace_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    ASSIGN_OR_RETURN(const Input input, OpenInputs(inputs_));
    if (input.files.empty())
      return absl::InvalidArgumentError("that is a stored run already; give files");
    v1::ImportRunRequest request;
    request.set_name(name_);
    request.set_replace(replace_);
    request.set_strict(session.options().strict);
    absl::StatusOr<Exit> exit = session.Show(api::ImportRun, request, input.files);
    if (!request.strict() || !absl::IsDataLoss(exit.status())) return exit;
    session.ReportError(exit.status());
    return Exit::kFindings;
  }

 private:
  std::vector<std::string> inputs_;
  std::string name_;
  bool replace_ = false;
};

class Runs final : public Command {
 public:
  Description Describe() const override {
    return {"runs", "List the stored runs, or describe or delete one", "--delete baseline"};
  }

  void Declare(Arguments& arguments) override {
    arguments.Add({"NAME", "The run to describe or delete"}, name_);
    arguments.Add({"--delete", "Delete it"}, delete_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    if (delete_ && name_.empty()) return absl::InvalidArgumentError("name the run to delete");
    if (name_.empty()) return List(session);
    return delete_ ? session.Show(api::DeleteRun, Naming<v1::DeleteRunRequest>())
                   : session.Show(api::GetRun, Naming<v1::GetRunRequest>());
  }

 private:
  template <typename Request>
  Request Naming() const {
    Request request;
    request.set_name(name_.starts_with("run:") ? name_.substr(4) : name_);
    return request;
  }

  // The pages are rendered together, to make one table.
  static absl::StatusOr<Exit> List(Session& session) {
    v1::ListRunsRequest request;
    request.set_page_size(1000);
    v1::ListRunsResponse all;
    do {
      ASSIGN_OR_RETURN(const v1::ListRunsResponse page, session.Call(api::ListRuns, request));
      all.mutable_runs()->MergeFrom(page.runs());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    session.AskForText(request);
    ASSIGN_OR_RETURN(all, api::Rendered(request, std::move(all), views::View));
    return session.Present(all);
  }

  std::string name_;
  bool delete_ = false;
};

}  // namespace

void AddRunCommands(Commands& commands) {
  commands.push_back(std::make_unique<Import>());
  commands.push_back(std::make_unique<Runs>());
}

}  // namespace opblame::cli
