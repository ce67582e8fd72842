// Input files, wherever their bytes lie: on disk, in memory, or in part of another file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace opblame::parser {

// A name and some bytes, which are only ever read. Copies are cheap, and threads may share one.
// No descriptor is held between reads, so a list of a million files is fine.
class File {
 public:
  // Fills the whole buffer with the bytes at an offset. It is never asked for bytes past the end.
  using Reader = std::function<absl::Status(uint64_t offset, std::span<char> buffer)>;

  File(std::string_view name, uint64_t size, Reader reader);

  static File InMemory(std::string_view name, std::string bytes);

  // A file on disk, named by `path`. Pipes, and "-" for standard input, are read whole at once.
  static absl::StatusOr<File> Open(const std::filesystem::path& path);

  // The same bytes under another name.
  File Renamed(std::string_view name) const { return {name, size_, reader_}; }

  // What messages call the file, in valid UTF-8. Folders are separated by '/'.
  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }

  // Fills `buffer` from `offset`, or as much of it as the file has. Returns the bytes read.
  absl::StatusOr<size_t> Read(uint64_t offset, std::span<char> buffer) const;

  // The whole file. Fails with RESOURCE_EXHAUSTED if it is larger than `max_bytes`.
  absl::StatusOr<std::string> ReadAll(uint64_t max_bytes = uint64_t{1} << 31) const;

 private:
  std::string name_;
  uint64_t size_;
  Reader reader_;
};

// The file at `path`, or every file below that folder, ordered by name. Symbolic links are
// followed, and a folder that several of them lead to is listed once.
absl::StatusOr<std::vector<File>> ListFiles(const std::filesystem::path& path);

// The same, but what cannot be listed below `path`, such as a link to nothing, is only reported.
using Unlisted =
    std::function<void(const std::string& name, bool is_folder, const absl::Status& cause)>;
absl::StatusOr<std::vector<File>> ListFiles(const std::filesystem::path& path,
                                            const Unlisted& report);

// Fills `buffer` from an open descriptor. The error gives the cause, but no file name.
absl::Status ReadFully(int descriptor, uint64_t offset, std::span<char> buffer);

}  // namespace opblame::parser
