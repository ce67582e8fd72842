// Room on disk for files that arrive as a stream.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include <absl/status/status.h>

#include "parser/io/file.h"

namespace opblame::parser {

// A temporary file with no name, in $TMPDIR. It is gone when the spool and its files are, however
// the process ends.
class Spool {
 public:
  absl::Status Append(std::string_view bytes);

  // The bytes appended since the last cut, as a file.
  File Cut(std::string_view name);

 private:
  struct Descriptor;

  std::shared_ptr<Descriptor> descriptor_;
  uint64_t cut_ = 0;
  uint64_t size_ = 0;
};

}  // namespace opblame::parser
