#include "service/cli/inputs.h"

#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "service/ingest/ingest.h"
#include "service/report/views/common.h"
#include "service/status_macros.h"

namespace opblame::cli {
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
  for (const ingest::Input::Skipped& file : input->skipped) {
    const std::string text = fmt::format("{} is not read; {}", file.name, file.advice);
    session.err().Print(views::Labelled(printer::Style::kWarning, "warning", text)).IgnoreError();
    if (file.was_named) session.NoteUnreadInput();
  }
  return Input{.files = std::move(input->files)};
}

}  // namespace opblame::cli
