// What a command works with: a handler to call, here or on a server, and a terminal to print to.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include <absl/status/statusor.h>
#include <google/protobuf/message.h>

#include "opblame/v1/common.pb.h"
#include "parser/io/file.h"
#include "service/api/context.h"
#include "service/cli/command.h"
#include "service/cli/endpoint.h"
#include "service/cli/progress.h"
#include "service/cli/remote.h"
#include "service/cli/terminal.h"
#include "service/status_macros.h"
#include "service/store/store.h"

namespace opblame::cli {

struct SessionOptions {
  std::string db;
  std::string server;
  EndpointOptions endpoint;
  std::string color = "auto";
  std::optional<int> width;
  bool json = false;
  bool strict = false;
};

class Session {
 public:
  explicit Session(SessionOptions options);

  const SessionOptions& options() const { return options_; }
  const Terminal& out() const { return out_; }
  const Terminal& err() const { return err_; }
  absl::StatusOr<store::Store*> store();

  // Calls `handler`, or with --server the RPC that takes this kind of request. `files` are
  // uploaded in its `chunk` field.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(absl::StatusOr<Response> (*handler)(const api::Context&,
                                                                    const Request&),
                                const Request& request, std::span<const parser::File> files = {},
                                const api::Output& output = {}) {
    if (options_.server.empty()) return CallHere(handler, request, files, output);
    ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::Open(options_.server, options_.endpoint));
    Progress progress(err_, files);
    Response response;
    RETURN_IF_ERROR(
        CallServer(endpoint, request, progress.files(), response, Counted(output, progress)));
    return response;
  }

  // Calls `handler` in this process, even with --server.
  template <typename Request, typename Response>
  absl::StatusOr<Response> CallHere(absl::StatusOr<Response> (*handler)(const api::Context&,
                                                                        const Request&),
                                    const Request& request, std::span<const parser::File> files,
                                    const api::Output& output = {}) {
    ASSIGN_OR_RETURN(store::Store * local, store());
    Progress progress(err_, files);
    return handler(
        {.store = *local, .files = progress.files(), .output = Counted(output, progress)}, request);
  }

  // Asks for the text that suits standard output, unless JSON is wanted.
  template <typename Request>
  void AskForText(Request& request) const {
    if (!options_.json) *request.mutable_render() = out_.render_options();
  }

  // Prints the response's text or its JSON, and warns of its problems.
  template <typename Response>
  absl::StatusOr<Exit> Present(const Response& response) const {
    RETURN_IF_ERROR(options_.json ? PrintJson(response) : out_.Write(response.rendered()));
    if constexpr (requires { response.problems(); }) return Warn(response.problems());
    return Exit::kFine;
  }

  // All three of the above.
  template <typename Request, typename Response>
  absl::StatusOr<Exit> Show(absl::StatusOr<Response> (*handler)(const api::Context&,
                                                                const Request&),
                            Request request, std::span<const parser::File> files = {}) {
    AskForText(request);
    ASSIGN_OR_RETURN(const Response response, Call(handler, request, files));
    return Present(response);
  }

  // A file that the user named is left out. No handler sees it, so no response lists the problem.
  void NoteUnreadInput() { has_unread_input_ = true; }
  bool RejectsInput() const { return options_.strict && has_unread_input_; }

  Exit Warn(const google::protobuf::RepeatedPtrField<v1::Problem>& problems) const;
  void ReportError(const absl::Status& status) const;

 private:
  static api::Output Counted(const api::Output& output, Progress& progress);
  absl::Status PrintJson(const google::protobuf::Message& response) const;

  SessionOptions options_;
  const Terminal out_;
  const Terminal err_;
  std::unique_ptr<store::Store> store_;
  bool has_unread_input_ = false;
};

}  // namespace opblame::cli
