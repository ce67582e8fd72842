#include "service/cli/session.h"

#include <unistd.h>

#include <utility>

#include "service/cli/messages.h"
#include "service/cli/settings.h"
#include "service/report/views/common.h"

namespace opblame::cli {

Session::Session(SessionOptions options)
    : options_(std::move(options)),
      out_(STDOUT_FILENO, options_.color, options_.width),
      err_(STDERR_FILENO, options_.color, options_.width) {
  // Naming a store means using it, whatever server the environment names.
  if (options_.db.empty() && options_.server.empty()) options_.server = Variable("OPBLAME_SERVER");
  if (options_.db.empty()) options_.db = Variable("OPBLAME_DB");
}

absl::StatusOr<store::Store*> Session::store() {
  if (store_ == nullptr) {
    ASSIGN_OR_RETURN(store_, store::OpenStore(options_.db));
  }
  return store_.get();
}

void Session::ReportError(const absl::Status& status) const {
  err_.Print(views::Labelled(printer::Style::kError, "error", std::string(status.message())))
      .IgnoreError();
}

api::Output Session::Counted(const api::Output& output, Progress& progress) {
  return [&](std::string_view name, std::string_view bytes) {
    progress.CountWritten(bytes.size());
    return output(name, bytes);
  };
}

absl::Status Session::PrintJson(const google::protobuf::Message& response) const {
  ASSIGN_OR_RETURN(const std::string json, ToJson(response, Zeros::kPrint));
  return out_.Write(json);
}

Exit Session::Warn(const google::protobuf::RepeatedPtrField<v1::Problem>& problems) const {
  if (problems.empty()) return Exit::kFine;
  err_.Print(views::ProblemsView(problems)).IgnoreError();
  return options_.strict ? Exit::kFindings : Exit::kFine;
}

}  // namespace opblame::cli
