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

absl::Status Spool::Append(std::string_view bytes) {
  if (descriptor_ == nullptr) {
    std::string path = TemporaryFolder() + "/opblame.XXXXXX";
    const int number = mkostemp(path.data(), O_CLOEXEC);
    if (number < 0) return CannotWrite(errno);
    unlink(path.c_str());
    descriptor_ = std::make_shared<Descriptor>(number);
  }
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_->number, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return CannotWrite(errno);
    bytes.remove_prefix(count);
    size_ += count;
  }
  return absl::OkStatus();
}

File Spool::Cut(std::string_view name) {
  const uint64_t start = std::exchange(cut_, size_);
  return {name, size_ - start,
          [descriptor = descriptor_, start](uint64_t offset, std::span<char> buffer) {
            return ReadFully(descriptor->number, start + offset, buffer);
          }};
}

}  // namespace opblame::parser
