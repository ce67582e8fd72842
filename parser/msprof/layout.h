// Which files make up a capture:
//
//   PROF_*/host/        side files, and data/<aging|unaging>.<class>.<family>.slice_<k>
//   PROF_*/device_<N>/  side files, and data/<family>.data.<N>.slice_<k>
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parser/io/file.h"

namespace opblame::parser::msprof {

// One piece of a family's byte stream. A record may begin in one slice and end in the next.
struct Slice {
  File file;
  std::string series;  // The file's name up to ".slice_". Each series is numbered from 0.
  uint64_t number = 0;
  std::optional<File> done;  // The note that the collector writes on closing the slice.

  // Holds what is reported once, such as a static graph, and is never deleted to save space.
  bool is_unaging() const { return series.starts_with("unaging."); }
};

// The host's folder, or a device's.
struct Folder {
  std::string name;
  std::map<std::string, File, std::less<>> side_files;  // By name, without a device's ".<N>".
  std::map<std::string, std::vector<Slice>, std::less<>> families;  // Slices in reading order.

  std::span<const Slice> SlicesOf(std::string_view family) const;
};

// What one process wrote.
struct CaptureFiles {
  std::string name;
  Folder host;
  std::map<int, Folder> devices;

  // Every file named above: all that reading the capture needs.
  std::vector<File> All() const;
};

// The captures among `files`, at any depth, ordered by name. Only names are looked at. Files of
// other kinds, such as the vendor's own results, are left out.
std::vector<CaptureFiles> FindCaptures(std::span<const File> files);

}  // namespace opblame::parser::msprof
