#include "parser/msprof/layout.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "parser/io/text.h"

namespace opblame::parser::msprof {
namespace {

constexpr std::array<std::string_view, 6> kSideFiles = {
    "info.json", "sample.json", "start_info", "end_info", "host_start.log", "dev_start.log"};

// Removes the last part of `path`, and returns it.
std::string_view TakeLastPart(std::string_view& path, char separator = '/') {
  const size_t cut = path.rfind(separator);
  const std::string_view part = path.substr(cut + 1);
  path = path.substr(0, cut == std::string_view::npos ? 0 : cut);
  return part;
}

// "aging.compact.task_track" gives "task_track", and "stars_soc.data.0" gives "stars_soc".
std::string_view FamilyOf(std::string_view series) {
  for (const std::string_view prefix :
       {"unaging.", "aging.", "compact.", "additional.", "variable."}) {
    if (series.starts_with(prefix)) series.remove_prefix(prefix.size());
  }
  std::string_view shorter = series;
  if (ParseNumber<int>(TakeLastPart(shorter, '.'))) series = shorter;
  if (series.ends_with(".data")) TakeLastPart(series, '.');
  return series;
}

class Finder {
 public:
  explicit Finder(std::span<const File> files) {
    for (const File& file : files) by_name_.emplace(file.name(), &file);
  }

  std::vector<CaptureFiles> Run() && {
    for (const auto& [name, file] : by_name_) {
      std::string_view folder = name;
      const std::string_view base = TakeLastPart(folder);
      std::string_view parent = folder;
      if (TakeLastPart(parent) == "data") {
        AddSlice(*file, parent, base);
      } else {
        AddSideFile(*file, folder, base);
      }
    }
    std::vector<CaptureFiles> found;
    for (auto& [name, capture] : captures_) {
      SortSlices(capture.host);
      for (auto& [id, device] : capture.devices) SortSlices(device);
      // A lone host/info.json could be anyone's.
      if (!capture.host.families.empty() || !capture.devices.empty()) {
        found.push_back(std::move(capture));
      }
    }
    return found;
  }

 private:
  // The host's or a device's folder at `path`, or null if it is neither.
  Folder* FolderAt(std::string_view path) {
    std::string_view root = path;
    const std::string_view base = TakeLastPart(root);
    const std::optional<int> device =
        base.starts_with("device_") ? ParseNumber<int>(base.substr(7)) : std::nullopt;
    if (!device && base != "host") return nullptr;
    CaptureFiles& capture = captures_[root];
    capture.name = root.empty() ? "." : root;
    capture.host.name = capture.name + "/host";
    Folder& folder = device ? capture.devices[*device] : capture.host;
    folder.name = path;
    return &folder;
  }

  void AddSideFile(const File& file, std::string_view path, std::string_view base) {
    std::string_view shorter = base;
    if (ParseNumber<int>(TakeLastPart(shorter, '.'))) base = shorter;
    if (std::ranges::find(kSideFiles, base) == kSideFiles.end()) return;
    if (Folder* folder = FolderAt(path)) folder->side_files.emplace(base, file);
  }

  void AddSlice(const File& file, std::string_view path, std::string_view base) {
    constexpr std::string_view kDone = ".done";
    if (base.ends_with(kDone)) {
      // A note with no slice shows that one was lost, even the last. An empty one stands in.
      const std::string_view name =
          std::string_view(file.name()).substr(0, file.name().size() - kDone.size());
      if (by_name_.contains(name)) return;
      return AddSlice(File::InMemory(name, ""), path, base.substr(0, base.size() - kDone.size()));
    }
    const std::string_view suffix = TakeLastPart(base, '.');
    if (!suffix.starts_with("slice_")) return;
    const std::optional<uint32_t> number = ParseNumber<uint32_t>(suffix.substr(6));
    Folder* folder = number && !base.empty() && base.front() != '.' ? FolderAt(path) : nullptr;
    if (folder == nullptr) return;
    Slice slice = {file, std::string(base), *number};
    if (auto done = by_name_.find(file.name() + ".done"); done != by_name_.end()) {
      slice.done = *done->second;
    }
    folder->families[std::string(FamilyOf(base))].push_back(std::move(slice));
  }

  static void SortSlices(Folder& folder) {
    for (auto& [family, slices] : folder.families) {
      std::ranges::sort(slices, {}, [](const Slice& slice) {
        return std::tuple(!slice.is_unaging(), std::string_view(slice.series), slice.number);
      });
    }
  }

  std::map<std::string_view, const File*> by_name_;
  std::map<std::string_view, CaptureFiles> captures_;
};

void AppendFiles(const Folder& folder, std::vector<File>& files) {
  for (const auto& [name, file] : folder.side_files) files.push_back(file);
  for (const auto& [family, slices] : folder.families) {
    for (const Slice& slice : slices) {
      files.push_back(slice.file);
      if (slice.done) files.push_back(*slice.done);
    }
  }
}

}  // namespace

std::span<const Slice> Folder::SlicesOf(std::string_view family) const {
  const auto found = families.find(family);
  return found == families.end() ? std::span<const Slice>() : found->second;
}

std::vector<File> CaptureFiles::All() const {
  std::vector<File> files;
  AppendFiles(host, files);
  for (const auto& [id, device] : devices) AppendFiles(device, files);
  return files;
}

std::vector<CaptureFiles> FindCaptures(std::span<const File> files) { return Finder(files).Run(); }

}  // namespace opblame::parser::msprof
