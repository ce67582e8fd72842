#include "service/cli/inputs.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "parser/archive/archive.h"
#include "service/ingest/ingest.h"
#include "service/status_macros.h"
#include "service/report/views/common.h"

namespace opblame::cli {
namespace {

constexpr std::string_view kRunPrefix = "run:";

void SortByName(std::vector<parser::File>& files) {
  std::ranges::sort(files, {}, &parser::File::name);
}

void WarnOfSkipping(std::string_view name, std::string_view advice, const Terminal& warnings) {
  const std::string text = fmt::format("{} is not read; {}", name, advice);
  warnings.Print(views::Labelled(printer::Style::kWarning, "warning", text)).IgnoreError();
}

absl::StatusOr<std::vector<parser::File>> List(const std::string& name) {
  absl::StatusOr<std::vector<parser::File>> listed = parser::ListFiles(name);
  if (!absl::IsNotFound(listed.status())) return listed;
  return absl::NotFoundError(fmt::format("{}; check the path, or write {}NAME for a stored run",
                                         std::string(listed.status().message()), kRunPrefix));
}

// Archives stay packed, for the handler to open. One that merely lies in a folder beside a profile
// is most likely a copy of it, and is left out.
absl::StatusOr<Input> SelectOwn(std::vector<parser::File> files,
                                const std::vector<std::string>& names, Session& session) {
  SortByName(files);
  const auto archives = std::ranges::stable_partition(files, std::not_fn(parser::IsArchive));
  const std::span<const parser::File> loose(files.begin(), archives.begin());
  absl::StatusOr<ingest::Selection> selection =
      ingest::SelectFiles(loose, fmt::to_string(fmt::join(names, ", ")));
  if (!selection.ok() && archives.empty()) return selection.status();
  const std::set<std::string_view> named(names.begin(), names.end());
  Input input;
  if (selection.ok()) input.files = std::move(selection->files);
  for (const parser::File& archive : archives) {
    if (!selection.ok() || named.contains(archive.name())) {
      input.files.push_back(archive);
    } else {
      WarnOfSkipping(archive.name(), "name it too if it is not a copy", session.err());
    }
  }
  SortByName(input.files);
  for (const parser::File& file : loose) {
    // Source is no input, but is looked for beside them.
    if (!named.contains(file.name()) || file.name().ends_with(".py") ||
        std::ranges::binary_search(input.files, file.name(), {}, &parser::File::name))
      continue;
    WarnOfSkipping(file.name(),
                   file.name().ends_with(".csv")
                       ? "it seems to repeat another input, or is no table of kernels"
                       : "it is no profile, or repeats another input; check that it is whole",
                   session.err());
    session.NoteUnreadInput();
  }
  return input;
}

}  // namespace

void AddInputs(Arguments& arguments, std::vector<std::string>& names) {
  arguments.Add({.name = "INPUT",
                 .help = "A profile's folders, files or archives, or run:NAME",
                 .is_required = true},
                names);
}

absl::StatusOr<Input> OpenInputs(const std::vector<std::string>& names, Session& session) {
  std::vector<parser::File> files;
  std::set<std::filesystem::path> seen;
  for (const std::string& name : names) {
    if (name.starts_with(kRunPrefix)) {
      if (names.size() == 1 && name != kRunPrefix)
        return Input{.run = name.substr(kRunPrefix.size())};
      return absl::InvalidArgumentError("a stored run is given as run:NAME, with no other input");
    }
    ASSIGN_OR_RETURN(std::vector<parser::File> listed, List(name));
    // A file that is named twice, by whatever path, counts once.
    std::error_code unnamed;
    const std::filesystem::path real = std::filesystem::canonical(name, unnamed);
    for (parser::File& file : listed) {
      const std::filesystem::path within =
          std::filesystem::path(file.name()).lexically_relative(name);
      if (unnamed || names.size() == 1 ||
          seen.insert((real / within / "").lexically_normal()).second) {
        files.push_back(std::move(file));
      }
    }
  }
  return SelectOwn(std::move(files), names, session);
}

}  // namespace opblame::cli
