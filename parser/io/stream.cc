#include "parser/io/stream.h"

#include <archive.h>

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/match.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>

namespace opblame::parser {
namespace {

using std::string_view_literals::operator""sv;

struct Compression {
  std::string_view name;
  const char* ending;
  std::string_view magic;
  int code;  // libarchive's.
};

// Those that libarchive reads without starting a program. pzstd begins with a frame to skip.
constexpr Compression kCompressions[] = {
    {"gzip", ".gz", "\x1F\x8B", ARCHIVE_FILTER_GZIP},
    {"zstd", ".zst", "\x28\xB5\x2F\xFD", ARCHIVE_FILTER_ZSTD},
    {"zstd", ".zstd", "\x50\x2A\x4D\x18", ARCHIVE_FILTER_ZSTD},
    {"xz", ".xz", "\3757zXZ\0"sv, ARCHIVE_FILTER_XZ},
    {"bzip2", ".bz2", "BZh", ARCHIVE_FILTER_BZIP2},
    {"lz4", ".lz4", "\x04\x22\x4D\x18", ARCHIVE_FILTER_LZ4},
    {"lzip", ".lz", "LZIP\1", ARCHIVE_FILTER_LZIP},
    {"lzma", ".lzma", "\x5D\0\0"sv, ARCHIVE_FILTER_LZMA},
    {"compress", ".Z", "\x1F\x9D", ARCHIVE_FILTER_COMPRESS},
};

const Compression* CompressionOf(const File& file) {
  std::array<char, 6> bytes{};
  const std::string_view head(bytes.data(), file.Read(0, bytes).value_or(0));
  for (const Compression& compression : kCompressions) {
    if (head.starts_with(compression.magic)) return &compression;
  }
  return nullptr;
}

}  // namespace

bool IsCompressed(const File& file) { return CompressionOf(file) != nullptr; }

std::string_view WithoutCompression(std::string_view name) {
  for (const Compression& compression : kCompressions) {
    if (absl::EndsWithIgnoreCase({name.data(), name.size()}, compression.ending))
      return name.substr(0, name.rfind('.'));
  }
  return name;
}

class Stream::Filter {
 public:
  Filter(File file, const Compression& compression)
      : file_(std::move(file)), name_(compression.name) {
    archive_read_support_filter_by_code(reader_.get(), compression.code);
    archive_read_support_format_raw(reader_.get());
    archive_read_support_format_empty(reader_.get());
    archive_entry* entry = nullptr;
    code_ = archive_read_open(reader_.get(), this, nullptr, Supply, nullptr);
    if (code_ == ARCHIVE_OK) code_ = archive_read_next_header(reader_.get(), &entry);
  }

  absl::StatusOr<size_t> Read(std::span<char> buffer) {
    if (code_ == ARCHIVE_EOF) return 0;
    if (code_ == ARCHIVE_OK) {
      // It would drop what it had read of a buffer that it cannot fill.
      const void* block = nullptr;
      size_t size = 0;
      la_int64_t offset = 0;
      if (rest_.empty()) {
        code_ = archive_read_data_block(reader_.get(), &block, &size, &offset);
        if (code_ != ARCHIVE_OK) return Read(buffer);
        rest_ = {static_cast<const char*>(block), size};
      }
      size = rest_.copy(buffer.data(), buffer.size());
      rest_.remove_prefix(size);
      return size;
    }
    if (!status_.ok()) return status_;
    return absl::DataLossError(
        fmt::format("{}: the {} data is cut off or damaged before byte {}; copy the file again",
                    file_.name(), name_, offset_));
  }

 private:
  static la_ssize_t Supply(archive*, void* data, const void** bytes) {
    Filter& self = *static_cast<Filter*>(data);
    const absl::StatusOr<size_t> count = self.file_.Read(self.offset_, self.input_);
    self.status_.Update(count.status());
    self.offset_ += count.value_or(0);
    *bytes = self.input_.data();
    return count.ok() ? static_cast<la_ssize_t>(*count) : ARCHIVE_FATAL;
  }

  const File file_;
  const std::string_view name_;
  uint64_t offset_ = 0;
  std::array<char, 128 * 1024> input_;
  absl::Status status_;
  int code_ = ARCHIVE_OK;
  std::string_view rest_;  // Of the last block.
  const std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
};

// libarchive's own gzip checks no sum, drops its last block where the data is cut off, and is a
// quarter as fast.
class Stream::Inflater {
 public:
  Inflater() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
  }

  absl::StatusOr<size_t> Read(const File& file, uint64_t& offset, std::span<char> buffer) {
    // ISA-L must get each member's header in one piece, and its extra field may be this long.
    constexpr size_t kMaxHeaderBytes = 65 << 10;
    const auto capacity = static_cast<uint32_t>(std::min<size_t>(buffer.size(), INT32_MAX));
    state_.next_out = reinterpret_cast<uint8_t*>(buffer.data());
    state_.avail_out = capacity;
    while (state_.avail_out == capacity && capacity > 0) {
      const bool is_between = state_.block_state == ISAL_BLOCK_FINISH;
      if (!fault_.empty()) {
        return absl::DataLossError(
            fmt::format("{}: the gzip data is {} at byte {}; copy the file again", file.name(),
                        fault_, offset - state_.avail_in));
      }
      if (state_.avail_in < (is_between ? kMaxHeaderBytes : 1) && offset < file.size()) {
        offset -= state_.avail_in;
        const absl::StatusOr<size_t> count = file.Read(offset, input_);
        if (!count.ok()) return count.status();
        offset += *count;
        state_.next_in = reinterpret_cast<uint8_t*>(input_.data());
        state_.avail_in = *count;
      }
      if (is_between) {
        // Concatenated gzip files are one file, and tape archives pad the last with zeros.
        if (state_.avail_in == 0 || *state_.next_in == 0) return 0;
        isal_inflate_reset(&state_);
      }
      const bool has_input = state_.avail_in > 0;
      if (isal_inflate(&state_) != ISAL_DECOMP_OK) {
        fault_ = "damaged";
      } else if (!has_input && state_.avail_out > 0 && state_.block_state != ISAL_BLOCK_FINISH) {
        fault_ = "cut off";
      }
    }
    return capacity - state_.avail_out;
  }

 private:
  inflate_state state_;
  std::string_view fault_;
  std::array<char, 256 * 1024> input_;
};

Stream::Stream(File file) : file_(std::move(file)) {
  const Compression* compression = CompressionOf(file_);
  if (compression == nullptr) return;
  if (compression->code == ARCHIVE_FILTER_GZIP) {
    inflater_ = std::make_unique<Inflater>();
  } else {
    filter_ = std::make_unique<Filter>(file_, *compression);
  }
}

Stream::Stream(Stream&&) noexcept = default;
Stream::~Stream() = default;

absl::StatusOr<size_t> Stream::Read(std::span<char> buffer) {
  if (filter_) return filter_->Read(buffer);
  if (inflater_) return inflater_->Read(file_, offset_, buffer);
  absl::StatusOr<size_t> count = file_.Read(offset_, buffer);
  if (count.ok()) offset_ += *count;
  return count;
}

}  // namespace opblame::parser
