#include "service/ingest/ingest.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "parser/archive/archive.h"
#include "parser/io/window.h"
#include "service/ingest/ascend.h"
#include "service/ingest/inductor.h"
#include "service/ingest/lock.h"
#include "service/ingest/run_file.h"
#include "service/ingest/tensorrt.h"
#include "service/ingest/xla.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace {

constexpr const Format* kFormats[] = {
    &kAscend, &kInductor, &kXla, &kTensorRt, &kRunFile, &kLock,
};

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

}  // namespace

absl::StatusOr<Selection> SelectFiles(std::span<const parser::File> files, std::string_view place) {
  std::optional<Selection> selection;
  std::string expected;
  for (const Format* format : kFormats) {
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

}  // namespace opblame::ingest
