#include "parser/io/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/core.h>

namespace opblame::parser {
namespace {

std::string TemporaryFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

absl::Status CannotWrite(int error) {
  return absl::ResourceExhaustedError(
      fmt::format("cannot write a temporary file in {}: {}; set TMPDIR to a folder with room",
                  TemporaryFolder(), std::generic_category().message(error)));
}

}  // namespace

struct Spool::Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  const int number;
};

absl::Status Spool::Create(const std::function<absl::Status(const std::string& path)>& open) {
  // Even a kill cannot leave behind a file that never had a name. Not every file system has those.
  int number = open ? -1 : ::open(TemporaryFolder().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  const bool is_nameless = number >= 0;
  std::string path = TemporaryFolder() + "/opblame.XXXXXX";
  if (!is_nameless) number = mkostemp(path.data(), O_CLOEXEC);
  if (number < 0) return CannotWrite(errno);
  descriptor_ = std::make_shared<Descriptor>(number);
  if (is_nameless) return absl::OkStatus();
  absl::Status status = open ? open(path) : absl::OkStatus();
  unlink(path.c_str());
  return status;
}

absl::Status Spool::Append(std::string_view bytes) {
  if (descriptor_ == nullptr) {
    if (absl::Status status = Create({}); !status.ok()) return status;
  }
  const int error = WriteFully(descriptor_->number, bytes);
  return error == 0 ? absl::OkStatus() : CannotWrite(error);
}

File Spool::Cut(std::string_view name) {
  const uint64_t start = cut_;
  if (descriptor_ != nullptr) cut_ = lseek(descriptor_->number, 0, SEEK_END);
  return {name, cut_ - start,
          [descriptor = descriptor_, start](uint64_t offset, std::span<char> buffer) {
            return ReadFully(descriptor->number, start + offset, buffer);
          }};
}

int WriteFully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) bytes.remove_prefix(count);
  }
  return 0;
}

}  // namespace opblame::parser
