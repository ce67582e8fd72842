#include "service/server/upload.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "service/report/views/words.h"

namespace opblame::server {
namespace {

constexpr size_t kMaxFileCount = 1'000'000;
constexpr size_t kMaxNameBytes = 4096;
constexpr size_t kMaxBytesOfAllNames = 256 << 20;  // They are kept in memory.

}  // namespace

absl::Status Upload::Add(const v1::FileChunk& chunk) {
  if (!chunk.name().empty() && chunk.name() != current_name_) {
    if (chunk.name().size() > kMaxNameBytes) {
      return absl::InvalidArgumentError(
          fmt::format("a file's name has over {} bytes", kMaxNameBytes));
    }
    if (!names_.insert(chunk.name()).second) {
      return absl::InvalidArgumentError(
          fmt::format("{} was uploaded twice; send each file's chunks together", chunk.name()));
    }
    if (!current_name_.empty()) files_.push_back(spool_.Cut(current_name_));
    current_name_ = chunk.name();
    name_bytes_ += current_name_.size();
  }
  if (current_name_.empty())
    return absl::InvalidArgumentError("the first chunk must name its file");
  byte_count_ += chunk.data().size();
  if (byte_count_ > max_bytes_) {
    return absl::ResourceExhaustedError(
        fmt::format("the upload is over the server's limit of {} (--max-upload); `opblame import` "
                    "without --raw sends only a summary",
                    views::Bytes(max_bytes_)));
  }
  if (names_.size() > kMaxFileCount || name_bytes_ > kMaxBytesOfAllNames) {
    return absl::ResourceExhaustedError(
        fmt::format("an upload may hold at most {} files, whose names take at most {}",
                    views::Number(kMaxFileCount), views::Bytes(kMaxBytesOfAllNames)));
  }
  return spool_.Append(chunk.data());
}

std::vector<parser::File> Upload::Finish() {
  if (!current_name_.empty()) files_.push_back(spool_.Cut(std::exchange(current_name_, "")));
  std::ranges::sort(files_, {}, &parser::File::name);
  return std::move(files_);
}

}  // namespace opblame::server
