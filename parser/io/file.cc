#include "parser/io/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>
#include <system_error>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include "parser/io/text.h"

namespace opblame::parser {
namespace {

namespace fs = std::filesystem;

absl::Status SystemError(int number) {
  return {absl::ErrnoToStatusCode(number), std::generic_category().message(number)};
}

absl::Status CannotRead(std::string_view name, const absl::Status& cause) {
  return {cause.code(), fmt::format("cannot read {}: {}", name, std::string(cause.message()))};
}

absl::StatusOr<File> ReadStream(int descriptor, std::string_view name) {
  constexpr uint64_t kMaxBytes = uint64_t{1} << 31;
  std::string bytes;
  std::array<char, 64 * 1024> buffer;
  while (const ssize_t count = read(descriptor, buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) return CannotRead(name, SystemError(errno));
    if (count < 0) continue;
    if (bytes.size() + count > kMaxBytes) {
      return absl::ResourceExhaustedError(fmt::format(
          "{} holds more than the limit of {} bytes; give it as a file", name, kMaxBytes));
    }
    bytes.append(buffer.data(), count);
  }
  return File::InMemory(name, std::move(bytes));
}

File OnDisk(const fs::path& path, uint64_t size) {
  return {path.native(), size, [path = path.string()](uint64_t offset, std::span<char> buffer) {
            const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
            if (descriptor < 0) return SystemError(errno);
            const absl::Cleanup closer = [descriptor] { close(descriptor); };
            return ReadFully(descriptor, offset, buffer);
          }};
}

// Adds the files directly in `folder` to `files`, and its folders to `folders`.
absl::Status ListFolder(const fs::path& folder, std::vector<File>& files,
                        std::set<fs::path>& folders, const Unlisted& report) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code dangling_link;
    if (entry->is_directory(dangling_link)) {
      folders.insert(entry->path());
    } else if (const uint64_t size = entry->file_size(dangling_link); !dangling_link) {
      files.push_back(OnDisk(entry->path(), size));
    } else if (dangling_link != std::errc::not_supported) {  // As for a socket.
      report(ToValidUtf8(entry->path().native()), false,
             CannotRead(entry->path().native(), SystemError(dangling_link.value())));
    }
  }
  return error ? CannotRead(folder.string(), SystemError(error.value())) : absl::OkStatus();
}

}  // namespace

File::File(std::string_view name, uint64_t size, Reader reader)
    : name_(ToValidUtf8(name)), size_(size), reader_(std::move(reader)) {}

File File::InMemory(std::string_view name, std::string bytes) {
  auto shared = std::make_shared<const std::string>(std::move(bytes));
  return {name, shared->size(), [shared](uint64_t offset, std::span<char> buffer) {
            shared->copy(buffer.data(), buffer.size(), offset);
            return absl::OkStatus();
          }};
}

absl::StatusOr<File> File::Open(const fs::path& path) {
  if (path == "-") return ReadStream(STDIN_FILENO, "<stdin>");
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return CannotRead(path.string(), SystemError(errno));
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  std::error_code not_regular;
  const uint64_t size = fs::file_size(path, not_regular);
  if (not_regular) return ReadStream(descriptor, path.native());
  return OnDisk(path, size);
}

absl::StatusOr<size_t> File::Read(uint64_t offset, std::span<char> buffer) const {
  if (offset >= size_) return 0;
  buffer = buffer.first(std::min<uint64_t>(buffer.size(), size_ - offset));
  if (absl::Status status = reader_(offset, buffer); !status.ok()) return CannotRead(name_, status);
  return buffer.size();
}

absl::StatusOr<std::string> File::ReadAll(uint64_t max_bytes) const {
  if (size_ > max_bytes) {
    return absl::ResourceExhaustedError(
        fmt::format("{} has {} bytes, and the limit is {}", name_, size_, max_bytes));
  }
  std::string bytes(size_, '\0');
  if (auto count = Read(0, bytes); !count.ok()) return count.status();
  return bytes;
}

absl::StatusOr<std::vector<File>> ListFiles(const fs::path& path) {
  absl::Status status;
  auto files = ListFiles(path, [&](const std::string&, bool is_folder, const absl::Status& cause) {
    if (is_folder) status.Update(cause);
  });
  return status.ok() ? files : status;
}

absl::StatusOr<std::vector<File>> ListFiles(const fs::path& path, const Unlisted& report) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    absl::StatusOr<File> file = File::Open(path);
    if (!file.ok()) return file.status();
    return std::vector{*std::move(file)};
  }
  std::vector<File> files;
  std::set<fs::path> pending = {path};
  std::set<fs::path> visited;
  while (!pending.empty()) {
    const fs::path folder = std::move(pending.extract(pending.begin()).value());
    if (!visited.insert(fs::canonical(folder, error)).second) continue;
    absl::Status status = ListFolder(folder, files, pending, report);
    if (!status.ok() && folder == path) return status;
    if (!status.ok()) report(ToValidUtf8(folder.native()), true, status);
  }
  std::ranges::sort(files, {}, &File::name);
  return files;
}

absl::Status ReadFully(int descriptor, uint64_t offset, std::span<char> buffer) {
  while (!buffer.empty()) {
    const ssize_t count =
        pread(descriptor, buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (count == 0) return absl::DataLossError("it became shorter while it was being read");
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemError(errno);
    offset += count;
    buffer = buffer.subspan(count);
  }
  return absl::OkStatus();
}

}  // namespace opblame::parser
