#include "service/cli/output_folder.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include "parser/io/spool.h"
#include "service/status_macros.h"

namespace opblame::cli {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const fs::path& path, int error) {
  return {absl::ErrnoToStatusCode(error),
          fmt::format("cannot write {}: {}; give --out a folder that you may write, with room",
                      path.string(), std::generic_category().message(error))};
}

// A file with no name, on the file system that `folder` is or will be on. -1 on failure.
int OpenNameless(fs::path folder) {
  std::error_code error;
  while (!fs::exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  if (folder.empty()) folder = ".";
  int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor >= 0 || errno != EOPNOTSUPP) return descriptor;
  std::string path = folder / ".opblame.XXXXXX";  // NFS has no O_TMPFILE.
  descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(path.c_str());
  return descriptor;
}

// Gives the file a name if the system allows, and copies it otherwise.
absl::Status LinkOrCopy(int descriptor, const fs::path& path, uint64_t run) {
  MarkExported(descriptor, run);
  const std::string self = fmt::format("/proc/self/fd/{}", descriptor);
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0)
    return absl::OkStatus();
  const int copy = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (copy < 0) return CannotWrite(path, errno);
  off_t offset = 0;
  ssize_t count = 0;
  while ((count = sendfile(copy, descriptor, &offset, 1 << 30)) > 0) {
  }
  const int error = count < 0 ? errno : 0;
  MarkExported(copy, run);
  return close(copy) != 0 || error != 0 ? CannotWrite(path, error != 0 ? error : errno)
                                        : absl::OkStatus();
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder) : folder_(std::move(folder)) {}

OutputFolder::~OutputFolder() {
  for (const auto& [name, descriptor] : descriptors_) close(descriptor);
}

absl::StatusOr<int> OutputFolder::DescriptorOf(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const auto open = descriptors_.find(name); open != descriptors_.end()) return open->second;
  const fs::path path = name;
  if (!path.has_filename() || path.is_absolute() || std::ranges::count(path, fs::path("..")) > 0) {
    return absl::InvalidArgumentError(
        fmt::format("the exported file `{}` would lie outside the folder", name));
  }
  const int descriptor = OpenNameless(folder_);
  if (descriptor < 0) return CannotWrite(folder_, errno);
  return descriptors_[std::string(name)] = descriptor;
}

absl::Status OutputFolder::Append(std::string_view name, std::string_view bytes) {
  ASSIGN_OR_RETURN(const int descriptor, DescriptorOf(name));
  const int error = parser::WriteFully(descriptor, bytes);
  return error == 0 ? absl::OkStatus() : CannotWrite(folder_ / name, error);
}

absl::Status OutputFolder::Commit(uint64_t run) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> outdated, FindOutdated(folder_, descriptors_, run));
  // Ignored rather than blocked, since gRPC's threads would take a blocked signal instead. The work
  // is done in a moment anyway.
  const absl::Cleanup restore = [on_interrupt = signal(SIGINT, SIG_IGN),
                                 on_terminate = signal(SIGTERM, SIG_IGN)] {
    signal(SIGINT, on_interrupt);
    signal(SIGTERM, on_terminate);
  };
  std::vector<std::pair<fs::path, fs::path>> moves;
  const absl::Cleanup remove_leftovers = [&] {
    for (const auto& [hidden, path] : moves) unlink(hidden.c_str());
  };
  std::error_code error;
  for (const auto& [name, descriptor] : descriptors_) {
    const fs::path path = folder_ / name;
    fs::create_directories(path.parent_path(), error);
    if (error) return CannotWrite(path.parent_path(), error.value());
    if (fs::is_directory(path, error)) return CannotWrite(path, EISDIR);
    moves.emplace_back(path.parent_path() / fmt::format(".opblame.{}.{}", getpid(), moves.size()),
                       path);
    RETURN_IF_ERROR(LinkOrCopy(descriptor, moves.back().first, run));
  }
  for (const fs::path& path : outdated) {
    if (unlink(path.c_str()) != 0) return CannotWrite(path, errno);
    if (path.parent_path().filename().native().starts_with("PROF_"))
      rmdir(path.parent_path().c_str());  // If it is empty.
  }
  for (const auto& [hidden, path] : moves) {
    if (rename(hidden.c_str(), path.c_str()) != 0) return CannotWrite(path, errno);
  }
  return absl::OkStatus();
}

}  // namespace opblame::cli
