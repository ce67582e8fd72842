#include "service/cli/inputs.h"

#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "service/ingest/ingest.h"
#include "service/report/views/common.h"
#include "service/status_macros.h"

namespace opblame::cli {

absl::Status Input::CheckWhole() const {
  if (lost_file.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("{} is not read, so the input may not be whole; mend or remove it", lost_file));
}

void AddInputs(Arguments& arguments, std::vector<std::string>& names) {
  arguments.Add({.name = "INPUT",
                 .help = "A profile's folders, files or archives, or run:NAME",
                 .is_required = true},
                names);
}

void AddStepCount(Arguments& arguments, std::optional<int>& count) {
  arguments.Add({"--steps", "How many steps were recorded (default: as the input shows)", "N"},
                count);
}

absl::StatusOr<Input> OpenInputs(const std::vector<std::string>& names, Session& session) {
  constexpr std::string_view kRunPrefix = "run:";
  for (const std::string& name : names) {
    if (!name.starts_with(kRunPrefix)) continue;
    if (names.size() == 1 && name != kRunPrefix)
      return Input{.run = name.substr(kRunPrefix.size())};
    return absl::InvalidArgumentError("a stored run is given as run:NAME, with no other input");
  }
  absl::StatusOr<ingest::Input> input = ingest::FindInput(names);
  if (absl::IsNotFound(input.status())) {
    return absl::NotFoundError(fmt::format("{}; check the path, or write {}NAME for a stored run",
                                           std::string(input.status().message()), kRunPrefix));
  }
  RETURN_IF_ERROR(input.status());
  Input found = {.files = std::move(input->files)};
  for (const ingest::Input::Skipped& file : input->skipped) {
    const std::string text = fmt::format("{} is not read; {}", file.name, file.advice);
    session.err().Print(views::Labelled(printer::Style::kWarning, "warning", text)).IgnoreError();
    if (file.was_named || file.is_lost) session.NoteUnreadInput();
    if (file.is_lost && found.lost_file.empty()) found.lost_file = file.name;
  }
  return found;
}

}  // namespace opblame::cli
