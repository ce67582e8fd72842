#include "service/cli/inputs.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "service/ingest/ingest.h"
#include "service/status_macros.h"

namespace opblame::cli {
namespace {

constexpr std::string_view kRunPrefix = "run:";

}  // namespace

void AddInputs(Arguments& arguments, std::vector<std::string>& names) {
  arguments.Add(
      {.name = "INPUT", .help = "A profile's folders or files, or run:NAME", .is_required = true},
      names);
}

absl::StatusOr<Input> OpenInputs(const std::vector<std::string>& names) {
  std::vector<parser::File> files;
  std::set<std::filesystem::path> seen;
  for (const std::string& name : names) {
    if (name.starts_with(kRunPrefix)) {
      if (names.size() == 1 && name != kRunPrefix)
        return Input{.run = name.substr(kRunPrefix.size())};
      return absl::InvalidArgumentError("a stored run is given as run:NAME, with no other input");
    }
    ASSIGN_OR_RETURN(std::vector<parser::File> listed, parser::ListFiles(name));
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
  std::ranges::sort(files, {}, &parser::File::name);
  ASSIGN_OR_RETURN(ingest::Selection selection,
                   ingest::SelectFiles(files, fmt::to_string(fmt::join(names, ", "))));
  std::ranges::sort(selection.files, {}, &parser::File::name);
  return Input{.files = std::move(selection.files)};
}

}  // namespace opblame::cli
