// Files that appear whole, or not at all.
#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "service/cli/exported_files.h"

namespace opblame::cli {

// Until Commit() the files have no names, so however the process ends, nothing is left behind.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path folder);
  OutputFolder(const OutputFolder&) = delete;
  ~OutputFolder();

  // Threads may append to different files at once. A name that would leave the folder is refused.
  absl::Status Append(std::string_view name, std::string_view bytes);

  // Makes the folder if need be, and replaces an earlier export. `run` is a digest of the input.
  // Ctrl-C cannot cut it short.
  absl::Status Commit(uint64_t run);

 private:
  absl::StatusOr<int> DescriptorOf(std::string_view name);

  const std::filesystem::path folder_;
  std::mutex mutex_;
  NewFiles descriptors_;
};

}  // namespace opblame::cli
