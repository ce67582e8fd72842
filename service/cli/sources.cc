#include "service/cli/sources.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "service/status_macros.h"

namespace opblame::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxSourceBytes = 64 << 20;

// The endings of `recorded`, longest first. None leads out of the folder that it is put in.
std::vector<fs::path> EndingsOf(std::string recorded) {
  constexpr size_t kMaxParts = 64;
  std::ranges::replace(recorded, '\\', '/');
  const fs::path path = fs::path(recorded).lexically_normal().relative_path();
  std::vector<fs::path> endings;
  for (auto part = path.end();
       part != path.begin() && *--part != ".." && endings.size() < kMaxParts;) {
    endings.push_back(endings.empty() ? *part : *part / endings.back());
  }
  std::ranges::reverse(endings);
  return endings;
}

std::vector<fs::path> Candidates(const std::string& recorded, const std::vector<std::string>& roots,
                                 const std::vector<std::string>& inputs) {
  const std::vector<fs::path> endings = EndingsOf(recorded);
  std::vector<fs::path> candidates;
  const auto add_below = [&](const fs::path& folder) {
    for (const fs::path& ending : endings)
      candidates.push_back((folder / ending).lexically_normal());
  };
  for (const std::string& root : roots) add_below(root);
  if (!roots.empty()) return candidates;
  for (const fs::path input : inputs) {
    std::error_code missing;
    if (fs::exists(input, missing))
      add_below(fs::is_directory(input, missing) ? input : input.parent_path());
  }
  candidates.emplace_back(recorded);
  add_below("");
  return candidates;
}

absl::StatusOr<std::vector<std::string>> ReadLines(const fs::path& path) {
  std::error_code missing;
  if (!fs::is_regular_file(path, missing)) return absl::NotFoundError("");
  ASSIGN_OR_RETURN(const parser::File file, parser::File::Open(path == "-" ? "./-" : path));
  ASSIGN_OR_RETURN(const std::string text, parser::ReadText(file, kMaxSourceBytes));
  std::vector<std::string> lines;
  for (std::string_view rest = text; !rest.empty();) lines.emplace_back(parser::TakeLine(rest));
  return lines;
}

template <typename Entry>
bool Holds(const std::vector<std::string>& lines, const Entry& entry) {
  const int32_t number = entry.source().line();
  return number < 1 ||
         (number <= std::ssize(lines) && lines[number - 1].find(entry.code()) != std::string::npos);
}

bool IsNamedLikeSource(const std::string& recorded) {
  constexpr std::string_view kExtensions[] = {".py", ".pyx", ".c",  ".cc",   ".cpp", ".cu",
                                              ".h",  ".jl",  ".rs", ".mlir", ".mojo"};
  return std::ranges::count(kExtensions, fs::path(recorded).extension().native()) > 0;
}

// An entry has a `source` and its `code`.
template <typename Entry>
absl::StatusOr<views::SourceFiles> Find(const google::protobuf::RepeatedPtrField<Entry>& wanted,
                                        const std::vector<std::string>& roots,
                                        const std::vector<std::string>& inputs) {
  for (const std::string& root : roots) {
    if (std::error_code missing; !fs::is_directory(root, missing)) {
      return absl::InvalidArgumentError(fmt::format("--source-root {} is not a folder", root));
    }
  }
  std::map<std::string, std::vector<const Entry*>> by_file;
  for (const Entry& entry : wanted) by_file[entry.source().file()].push_back(&entry);
  views::SourceFiles files;
  for (const auto& [recorded, entries] : by_file) {
    for (const fs::path& path : Candidates(recorded, roots, inputs)) {
      absl::StatusOr<std::vector<std::string>> lines = ReadLines(path);
      if (!lines.ok()) continue;
      if (std::ranges::all_of(entries, [&](const Entry* entry) { return Holds(*lines, *entry); })) {
        files[recorded] = {path, *std::move(lines)};
        break;
      }
      files.try_emplace(recorded, views::SourceFile{.path = path, .has_changed = true});
    }
  }
  return files;
}

}  // namespace

absl::StatusOr<views::SourceFiles> FindSources(const v1::BlameResponse& response,
                                               const std::vector<std::string>& roots,
                                               const std::vector<std::string>& inputs) {
  google::protobuf::RepeatedPtrField<v1::BlameEntry> lines;
  for (const v1::BlameEntry& entry : response.entries()) {
    if (!entry.is_function()) *lines.Add() = entry;
  }
  return Find(lines, roots, inputs);
}

absl::StatusOr<views::SourceFiles> FindSources(const v1::ExportResponse& response,
                                               const std::vector<std::string>& roots,
                                               const std::vector<std::string>& inputs) {
  google::protobuf::RepeatedPtrField<v1::RecordedLine> wanted;
  for (const v1::RecordedLine& line : response.source_lines()) {
    if (!roots.empty() || IsNamedLikeSource(line.source().file())) *wanted.Add() = line;
  }
  return Find(wanted, roots, inputs);
}

}  // namespace opblame::cli
