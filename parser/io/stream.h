// Reading a file from start to end, gzipped or not.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <absl/status/statusor.h>

#include "parser/io/file.h"

namespace opblame::parser {

// The bytes of a file in order. A gzip file is known by its first bytes, and is decompressed.
class Stream {
 public:
  explicit Stream(File file);
  Stream(Stream&&) noexcept;
  ~Stream();

  // Returns how many bytes it put in `buffer`: 0 only at the end. Cut-off or damaged gzip data
  // gives all that can be recovered, and then DATA_LOSS.
  absl::StatusOr<size_t> Read(std::span<char> buffer);

 private:
  class Inflater;

  File file_;
  uint64_t offset_ = 0;
  std::unique_ptr<Inflater> inflater_;
};

}  // namespace opblame::parser
