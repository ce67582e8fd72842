// Reading a file from start to end, compressed or not.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <absl/status/statusor.h>

#include "parser/io/file.h"

namespace opblame::parser {

// By its first bytes: gzip, zstd, xz, bzip2, lz4, lzip, lzma or compress.
bool IsCompressed(const File& file);

// "trace.json" for "trace.json.zst".
std::string_view WithoutCompression(std::string_view name);

// The bytes of a file in order, decompressed.
class Stream {
 public:
  explicit Stream(File file);
  Stream(Stream&&) noexcept;
  ~Stream();

  // Returns how many bytes it put in `buffer`: 0 only at the end. Cut-off or damaged
  // compressed data gives all that can be recovered, and then DATA_LOSS.
  absl::StatusOr<size_t> Read(std::span<char> buffer);

 private:
  class Inflater;
  class Filter;

  File file_;
  uint64_t offset_ = 0;
  std::unique_ptr<Inflater> inflater_;
  std::unique_ptr<Filter> filter_;
};

}  // namespace opblame::parser
