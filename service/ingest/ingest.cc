#include "service/ingest/ingest.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "parser/archive/archive.h"
#include "parser/io/window.h"
#include "parser/onnx/model.h"
#include "service/ingest/format.h"
#include "service/ingest/recordings.h"
#include "service/ingest/run_file.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace {

bool IsLfsPointer(const parser::File& file) {
  return file.ReadAll(1024).value_or("").starts_with("version https://git-lfs.");
}

// macOS keeps the attributes of `NAME` in `._NAME`, in a tar file or on another system's disk.
bool IsAppleDouble(const parser::File& file) {
  constexpr std::string_view kMagic("\0\5\x16\7", 4);
  const std::string_view path = file.name();
  return path.substr(path.rfind('/') + 1).starts_with("._") && HeadOf(file).starts_with(kMagic);
}

// Such as one that comes through a pipe.
bool IsArchiveByContentAlone(const parser::File& file) {
  constexpr size_t kTarMagicOffset = 257;
  const std::string head = HeadOf(file);
  return !IsArchive(file) &&
         (head.starts_with("PK\3\4") || head.find("ustar", kTarMagicOffset) == kTarMagicOffset);
}

// Folders of runs also hold models, other programs' logs, and the file for our own output.
bool IsNamedLikeProfile(std::string_view path) {
  constexpr std::array kWords = {"trace",          "compile",
                                 "xplane",         "rank",
                                 ".profile.",      ".graph.",
                                 "op_summary",     "fusion_op",
                                 "kernel_details", "onnxruntime_profile",
                                 ".slice_",        "ascend_pytorch_profiler"};
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return parser::IsNamedLikeData(name) && std::ranges::any_of(kWords, [&](const char* word) {
           return name.find(word) != std::string_view::npos;
         });
}

// Only NVIDIA's tools can read a report. Empty for other files.
std::string AdviceForReport(const std::string& name) {
  if (!name.ends_with(".nsys-rep") && !name.ends_with(".qdrep")) return "";
  return fmt::format("export it first, with: nsys export --type sqlite '{}{}'",
                     name.starts_with('-') ? "./" : "",
                     absl::StrReplaceAll(name, {{"'", R"('\'')"}}));
}

// For a file that no format takes: why it may have been meant as a profile. Empty if it was not.
std::string WhyUnreadable(const parser::File& file) {
  if (!parser::IsNamedLikeData(file.name())) return "";
  std::array<char, 1> byte{};
  const absl::StatusOr<size_t> count = parser::Stream(file).Read(byte);
  if (!count.ok()) return std::string(count.status().message());
  if (!IsNamedLikeProfile(file.name())) return "";
  if (IsLfsPointer(file)) return "it is only a Git LFS pointer; fetch the file with `git lfs pull`";
  // Compiler processes leave empty logs, and Ascend's collector empty slices.
  const bool may_be_empty =
      file.name().ends_with(".log") || file.name().find(".slice_") != std::string::npos;
  if (*count == 0) return may_be_empty ? "" : "it is empty";
  if (file.name().find(".slice_") != std::string::npos) return "";
  const std::string head = HeadOf(file);
  if (head.find_first_not_of('\0') == std::string::npos) return "it holds zeros, as after a crash";
  const size_t first = head.find_first_not_of(" \t\r\n");
  const bool is_json = first != std::string::npos && (head[first] == '{' || head[first] == '[');
  return !is_json && file.name().find(".json", file.name().rfind('/') + 1) != std::string::npos
             ? "it is not JSON"
             : "";
}

// Of a profile that gives way to another of its folder, without repeating it for sure.
std::string WhyPassedOver(const std::string& name, std::span<const parser::File> selected) {
  const auto has_one_like = [&](std::string_view start) {
    const auto found = std::ranges::lower_bound(selected, start, {}, &parser::File::name);
    return found != selected.end() && found->name().starts_with(start);
  };
  const size_t slash = name.rfind('/') + 1;
  const std::string_view path = name;
  if (const size_t at = name.find("op_summary_2", slash);
      at != std::string::npos && has_one_like(path.substr(0, at + 12)))
    return "a later export is read in its place";
  const size_t suffix = name.find(".trace.json", slash);
  const bool has_xplane =
      suffix != std::string::npos && std::ranges::any_of(selected, [](const parser::File& file) {
        return file.name().find(".xplane.pb") != std::string::npos;
      });
  return has_xplane && !has_one_like(name.substr(0, suffix) + ".xplane.pb")
             ? "it is of another recording than the *.xplane.pb"
             : "";
}

struct Selection {
  const Format* format;
  std::vector<parser::File> files;
};

// Detects the format, and picks out its files. Nothing if there are none. `place` is for the error.
absl::StatusOr<std::optional<Selection>> SelectFiles(std::span<const parser::File> files,
                                                     std::string_view place) {
  std::optional<Selection> selection;
  for (const Format* format : AllFormats()) {
    std::vector<parser::File> own = format->select(files);
    if (own.empty()) continue;
    if (selection) {
      return absl::InvalidArgumentError(fmt::format(
          "{} mixes {} files, such as {}, with {} files, such as {}; name one kind alone", place,
          selection->format->name, selection->files.front().name(), format->name,
          own.front().name()));
    }
    std::ranges::stable_sort(own, {}, &parser::File::name);
    selection = {format, std::move(own)};
  }
  return selection;
}

absl::Status NoProfile(std::span<const parser::File> files, std::string_view place) {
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
  for (const parser::File& file : files) {
    if (const std::string advice = AdviceForReport(file.name()); !advice.empty())
      return absl::InvalidArgumentError(fmt::format("{} is not read: {}", file.name(), advice));
  }
  if (!files.empty() && std::ranges::all_of(files, parser::onnx::IsModel)) {
    return absl::InvalidArgumentError(fmt::format(
        "{} is only a model; add its profile from ONNX Runtime or TensorRT", files[0].name()));
  }
  std::string expected;
  for (const Format* format : AllFormats()) {
    if (!format->description.empty())
      expected += fmt::format("{}{}", expected.empty() ? "" : "; or ", format->description);
  }
  return absl::InvalidArgumentError(
      fmt::format("there is no profile in {}: expected {}", place, expected));
}

absl::Status NoReadableProfile(std::string_view place, std::string_view name,
                               std::string_view why) {
  return absl::InvalidArgumentError(
      fmt::format("there is no profile in {}, and {} is not read: {}", place, name, why));
}

// Those of `files` that are not `selected`, which is by name, and that look like a profile.
std::vector<Input::Skipped> LostAmong(std::span<const parser::File> files,
                                      std::span<const parser::File> selected) {
  std::vector<Input::Skipped> lost;
  for (const parser::File& file : files) {
    if (std::ranges::binary_search(selected, file.name(), {}, &parser::File::name)) continue;
    const std::string exported = file.name().substr(0, file.name().rfind('.')) + ".sqlite";
    if (std::string advice = AdviceForReport(file.name());
        !advice.empty() && !std::ranges::binary_search(selected, exported, {}, &parser::File::name))
      lost.push_back({file.name(), std::move(advice)});
    if (std::string why = WhyUnreadable(file); !why.empty())
      lost.push_back({file.name(), std::move(why), false, IsNamedLikeProfile(file.name())});
    else if (why = WhyPassedOver(file.name(), selected); !why.empty())
      lost.push_back({file.name(), std::move(why)});
  }
  return lost;
}

parser::Problems WithoutUnreadFiles(const parser::Problems& problems) {
  parser::Problems others;
  for (const auto& [kind, count, message, file, offset] : problems.list()) {
    if (kind != "unread_file") others.Add(kind, {file, offset}, message, count);
  }
  return others;
}

void SortByName(std::vector<parser::File>& files) {
  std::ranges::sort(files, {}, &parser::File::name);
}

absl::StatusOr<std::vector<parser::File>> ListOnce(std::span<const std::string> paths,
                                                   std::vector<Input::Skipped>& skipped) {
  const auto report = [&](const std::string& name, bool is_folder, const absl::Status& cause) {
    if (is_folder ? !name.ends_with("/lost+found") : parser::IsNamedLikeData(name))
      skipped.push_back(
          {name, std::string(cause.message()), false, is_folder || IsNamedLikeProfile(name)});
  };
  std::vector<parser::File> files;
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(std::vector<parser::File> listed, parser::ListFiles(path, report));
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
  std::erase_if(files, IsAppleDouble);
  SortByName(files);
  return files;
}

}  // namespace

absl::StatusOr<Run> ReadRun(std::span<const parser::File> files, const parser::UnpackLimits& limits,
                            Keep keep) {
  parser::Problems problems;
  ASSIGN_OR_RETURN(std::vector<parser::File> unpacked, parser::Unpack(files, problems, limits));
  std::erase_if(unpacked, IsAppleDouble);
  const auto archive = std::ranges::find_if(files, parser::IsArchive);
  std::string place = archive == files.end() ? "the uploaded files" : archive->name();
  const bool is_damaged = !problems.list().empty();
  if (const auto inner = std::ranges::find_if(unpacked, parser::IsArchive);
      inner != unpacked.end()) {
    problems.Add("nested_archive", {inner->name()},
                 "an archive within an archive is not read; unpack the outer one",
                 std::ranges::count_if(unpacked, parser::IsArchive));
    place += " (unpack it, to read the archives within it)";
  }
  ASSIGN_OR_RETURN(std::optional<Selection> selection, SelectFiles(unpacked, place));
  if (!selection && is_damaged) {
    const parser::Problem& first = problems.list().front();
    return absl::InvalidArgumentError(
        fmt::format("there is no profile in what can be read of {}: {}", place, first.message));
  }
  if (!selection) return NoProfile(unpacked, place);
  for (const Input::Skipped& file : LostAmong(unpacked, selection->files)) {
    if (file.is_lost) problems.Add("unread_file", {file.name}, file.advice);
  }
  Format format = *selection->format;
  if (keep == Keep::kEvents && format.read_events != nullptr) format.read = format.read_events;
  ASSIGN_OR_RETURN(Run run, ReadOneRecording(format, std::move(selection->files)));
  if (run.format.empty()) run.format = selection->format->name;
  // A run file is whole by itself, whatever lay beside it.
  if (selection->format == &kRunFile) problems = WithoutUnreadFiles(problems);
  problems.Merge(run.problems);
  run.problems = std::move(problems);
  return run;
}

absl::StatusOr<Input> FindInput(std::span<const std::string> paths) {
  Input input;
  ASSIGN_OR_RETURN(std::vector<parser::File> files, ListOnce(paths, input.skipped));
  const auto archives = std::ranges::stable_partition(files, std::not_fn(parser::IsArchive));
  const std::span<const parser::File> loose(files.begin(), archives.begin());
  const std::string place = fmt::to_string(fmt::join(paths, ", "));
  ASSIGN_OR_RETURN(std::optional<Selection> selection, SelectFiles(loose, place));
  if (selection) input.files = std::move(selection->files);
  std::set<std::string_view> named(paths.begin(), paths.end());
  for (Input::Skipped& file : LostAmong(loose, input.files)) {
    file.was_named = named.erase(file.name) > 0;
    input.skipped.push_back(std::move(file));
  }
  if (!selection && archives.empty()) {
    if (input.skipped.empty() || std::ranges::any_of(loose, IsLfsPointer))
      return NoProfile(loose, place);
    return NoReadableProfile(place, input.skipped[0].name, input.skipped[0].advice);
  }
  for (const parser::File& archive : archives) {
    if (!selection || named.contains(archive.name())) {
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
