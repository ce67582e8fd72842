#include "parser/io/stream.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

namespace opblame::parser {
namespace {

bool IsGzipped(const File& file) {
  std::array<char, 2> magic{};
  return file.Read(0, magic).ok() && magic == std::array{'\x1F', '\x8B'};
}

}  // namespace

class Stream::Inflater {
 public:
  Inflater() { inflateInit2(&zlib_, MAX_WBITS + 16); }  // Adding 16 selects the gzip header.
  Inflater(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&zlib_); }

  absl::StatusOr<size_t> Read(const File& file, uint64_t& offset, std::span<char> buffer) {
    const auto capacity = static_cast<uInt>(std::min<size_t>(buffer.size(), UINT32_MAX));
    zlib_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    zlib_.avail_out = capacity;
    while (zlib_.avail_out == capacity && capacity > 0) {
      if (zlib_.avail_in == 0) {
        const absl::StatusOr<size_t> count = file.Read(offset, input_);
        if (!count.ok()) return count.status();
        offset += *count;
        zlib_.next_in = reinterpret_cast<Bytef*>(input_.data());
        zlib_.avail_in = *count;
      }
      if (result_ == Z_STREAM_END) {
        // Concatenated gzip files are one file, and tape archives pad the last with zeros.
        if (zlib_.avail_in == 0 || *zlib_.next_in == 0) return 0;
        inflateReset(&zlib_);
      } else if (result_ != Z_OK) {
        return absl::DataLossError(
            fmt::format("{}: the gzip data is {} at byte {}; copy the file again", file.name(),
                        result_ == Z_BUF_ERROR ? "cut off" : "damaged", offset - zlib_.avail_in));
      }
      result_ = inflate(&zlib_, Z_NO_FLUSH);
    }
    return capacity - zlib_.avail_out;
  }

 private:
  z_stream zlib_{};
  int result_ = Z_OK;
  std::array<char, 128 * 1024> input_;
};

Stream::Stream(File file)
    : file_(std::move(file)),
      inflater_(IsGzipped(file_) ? std::make_unique<Inflater>() : nullptr) {}
Stream::Stream(Stream&&) noexcept = default;
Stream::~Stream() = default;

absl::StatusOr<size_t> Stream::Read(std::span<char> buffer) {
  if (inflater_) return inflater_->Read(file_, offset_, buffer);
  absl::StatusOr<size_t> count = file_.Read(offset_, buffer);
  if (count.ok()) offset_ += *count;
  return count;
}

}  // namespace opblame::parser
