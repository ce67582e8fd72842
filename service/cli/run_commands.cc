// import and runs.
#include <random>

#include <fmt/core.h>

#include "service/api/analysis.h"
#include "service/api/render.h"
#include "service/api/runs.h"
#include "service/cli/command.h"
#include "service/cli/inputs.h"
#include "service/cli/session.h"
#include "service/report/views/runs.h"

namespace opblame::cli {
namespace {

std::string NewRequestId() {
  std::random_device chance;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", chance(), chance(), chance(), chance());
}

// The run of `files`, as one small file; or `files`, if the run is too large for one.
absl::StatusOr<std::vector<parser::File>> Reduce(Session& session,
                                                 const std::vector<parser::File>& files) {
  ASSIGN_OR_RETURN(const v1::RunFile run,
                   session.CallHere(api::SaveRun, v1::SaveRunRequest(), files));
  if (run.ByteSizeLong() >= INT32_MAX) return files;
  return std::vector{parser::File::InMemory("summary.pb", run.SerializeAsString())};
}

class Import final : public Command {
 public:
  Description Describe() const override {
    return {"import", "Keep a profile's summary in the store, as run:NAME",
            "examples/ascend --name baseline"};
  }

  void Declare(Arguments& arguments) override {
    AddInputs(arguments, inputs_);
    arguments.Add({"--name", "What to call the run", "NAME", true}, name_);
    arguments.Add({"--replace", "Replace a run of that name"}, replace_);
    arguments.Add({"--add", "Add the input's ranks to the run, under their own numbers"}, add_);
    arguments.Add(
        {"--rank", "Add the input to the run as this rank, and the next if it has several", "N"},
        rank_);
    arguments.Add({"--raw", "Send the server the files themselves, and not their summary"}, raw_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    ASSIGN_OR_RETURN(Input input, OpenInputs(inputs_, session));
    if (input.files.empty())
      return absl::InvalidArgumentError("that is a stored run already; give files");
    if (session.RejectsInput()) {
      session.ReportError(absl::DataLossError(
          "nothing was stored, since a file is not read; leave out that file or --strict"));
      return Exit::kFindings;
    }
    if (replace_) RETURN_IF_ERROR(input.CheckWhole());
    if (!session.options().server.empty() && !raw_) {
      ASSIGN_OR_RETURN(input.files, Reduce(session, input.files));
    }
    v1::ImportRunRequest request;
    request.set_name(name_);
    request.set_replace(replace_);
    request.set_add_ranks(add_ || rank_);
    if (rank_) request.set_first_rank(*rank_);
    request.set_request_id(NewRequestId());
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
  bool add_ = false;
  std::optional<int> rank_;
  bool raw_ = false;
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
    if (delete_) return session.Show(api::DeleteRun, Naming<v1::DeleteRunRequest>());
    if (!name_.empty()) {
      return ShowAllPages(session, api::GetRun, Naming<v1::GetRunRequest>(),
                          &v1::GetRunResponse::mutable_ranks);
    }
    v1::ListRunsRequest request;
    request.set_page_size(1000);
    return ShowAllPages(session, api::ListRuns, request, &v1::ListRunsResponse::mutable_runs);
  }

 private:
  template <typename Request>
  Request Naming() const {
    Request request;
    request.set_name(name_.starts_with("run:") ? name_.substr(4) : name_);
    return request;
  }

  // The pages are rendered together, to make one table.
  template <typename Request, typename Response, typename Item>
  static absl::StatusOr<Exit> ShowAllPages(
      Session& session, absl::StatusOr<Response> (*handler)(const api::Context&, const Request&),
      Request request, google::protobuf::RepeatedPtrField<Item>* (Response::*list)()) {
    ASSIGN_OR_RETURN(Response all, session.Call(handler, request));
    while (!all.next_page_token().empty()) {
      request.set_page_token(all.next_page_token());
      ASSIGN_OR_RETURN(Response page, session.Call(handler, request));
      (all.*list)()->MergeFrom(*(page.*list)());
      all.set_next_page_token(page.next_page_token());
    }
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
