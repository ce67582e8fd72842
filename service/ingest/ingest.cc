#include "service/ingest/ingest.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "parser/archive/archive.h"
#include "parser/io/window.h"
#include "service/ingest/format.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace {

bool IsLfsPointer(const parser::File& file) {
  return file.ReadAll(1024).value_or("").starts_with("version https://git-lfs.");
}

// Such as one that comes through a pipe.
bool IsArchiveByContentAlone(const parser::File& file) {
  constexpr size_t kTarMagicOffset = 257;
  const std::string head = HeadOf(file);
  return !IsArchive(file) &&
         (head.starts_with("PK\3\4") || head.find("ustar", kTarMagicOffset) == kTarMagicOffset);
}

struct Selection {
  const Format* format;
  std::vector<parser::File> files;
};

// Detects the format, and picks out its files. `place` is for the error.
absl::StatusOr<Selection> SelectFiles(std::span<const parser::File> files, std::string_view place) {
  std::optional<Selection> selection;
  std::string expected;
  for (const Format* format : AllFormats()) {
    if (!format->description.empty())
      expected += fmt::format("{}{}", expected.empty() ? "" : "; or ", format->description);
    std::vector<parser::File> own = format->select(files);
    if (own.empty()) continue;
    if (selection) {
      return absl::InvalidArgumentError(fmt::format(
          "{} mixes {} files, such as {}, with {} files, such as {}; name one kind alone", place,
          selection->format->name, selection->files.front().name(), format->name,
          own.front().name()));
    }
    selection = {format, std::move(own)};
  }
  if (selection) return *std::move(selection);
  if (const auto pointer = std::ranges::find_if(files, IsLfsPointer); pointer != files.end()) {
    return absl::InvalidArgumentError(fmt::format(
        "{} is only a Git LFS pointer; fetch the file with `git lfs pull`", pointer->name()));
  }
  if (files.size() == 1 && IsArchiveByContentAlone(files[0])) {
    return absl::InvalidArgumentError(
        fmt::format("{} is an archive, but its name does not say so; if it holds a profile, save "
                    "it as a file that ends in .zip, .tar or .tar.gz",
                    files[0].name()));
  }
  return absl::InvalidArgumentError(
      fmt::format("there is no profile in {}: expected {}", place, expected));
}

void SortByName(std::vector<parser::File>& files) {
  std::ranges::sort(files, {}, &parser::File::name);
}

absl::StatusOr<std::vector<parser::File>> ListOnce(std::span<const std::string> paths) {
  std::vector<parser::File> files;
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(std::vector<parser::File> listed, parser::ListFiles(path));
    // A file that is named twice, by whatever path, counts once.
    std::error_code unnamed;
    const std::filesystem::path real = std::filesystem::canonical(path, unnamed);
    for (parser::File& file : listed) {
      const std::filesystem::path within =
          std::filesystem::path(file.name()).lexically_relative(path);
      if (unnamed || paths.size() == 1 ||
          seen.insert((real / within / "").lexically_normal()).second)
        files.push_back(std::move(file));
    }
  }
  SortByName(files);
  return files;
}

}  // namespace

absl::StatusOr<Run> ReadRun(std::span<const parser::File> files,
                            const parser::UnpackLimits& limits) {
  parser::Problems problems;
  ASSIGN_OR_RETURN(const std::vector<parser::File> unpacked,
                   parser::Unpack(files, problems, limits));
  const auto archive = std::ranges::find_if(files, parser::IsArchive);
  std::string place = archive == files.end() ? "the uploaded files" : archive->name();
  if (!problems.list().empty()) place = "what can be read of " + place;
  if (const auto inner = std::ranges::find_if(unpacked, parser::IsArchive);
      inner != unpacked.end()) {
    problems.Add("nested_archive", {inner->name()},
                 "an archive within an archive is not read; unpack the outer one",
                 std::ranges::count_if(unpacked, parser::IsArchive));
    place += " (unpack it, to read the archives within it)";
  }
  ASSIGN_OR_RETURN(const Selection selection, SelectFiles(unpacked, place));
  ASSIGN_OR_RETURN(Run run, selection.format->read(selection.files));
  if (run.format.empty()) run.format = selection.format->name;
  problems.Merge(run.problems);
  run.problems = std::move(problems);
  return run;
}

absl::StatusOr<Input> FindInput(std::span<const std::string> paths) {
  ASSIGN_OR_RETURN(std::vector<parser::File> files, ListOnce(paths));
  const auto archives = std::ranges::stable_partition(files, std::not_fn(parser::IsArchive));
  const std::span<const parser::File> loose(files.begin(), archives.begin());
  absl::StatusOr<Selection> selection = SelectFiles(loose, fmt::to_string(fmt::join(paths, ", ")));
  if (!selection.ok() && archives.empty()) return selection.status();
  const std::set<std::string_view> named(paths.begin(), paths.end());
  Input input;
  if (selection.ok()) input.files = std::move(selection->files);
  for (const parser::File& archive : archives) {
    if (!selection.ok() || named.contains(archive.name())) {
      input.files.push_back(archive);
    } else {
      input.skipped.push_back({archive.name(), "name it too if it is not a copy"});
    }
  }
  SortByName(input.files);
  for (const parser::File& file : loose) {
    // Source is no input, but is looked for beside them.
    if (!named.contains(file.name()) || file.name().ends_with(".py") ||
        std::ranges::binary_search(input.files, file.name(), {}, &parser::File::name))
      continue;
    input.skipped.push_back(
        {file.name(),
         file.name().ends_with(".csv")
             ? "it seems to repeat another input, or is no table of kernels"
             : "it is no profile, or repeats another input; check that it is whole",
         true});
  }
  return input;
}

absl::StatusOr<Run> Open(const std::vector<std::string>& paths) {
  ASSIGN_OR_RETURN(const Input input, FindInput(paths));
  ASSIGN_OR_RETURN(Run run, ReadRun(input.files, {}));
  for (const Input::Skipped& file : input.skipped)
    run.problems.Add("unread_file", {file.name}, fmt::format("it is not read; {}", file.advice));
  return run;
}

}  // namespace opblame::ingest
