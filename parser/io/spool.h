// Room on disk for files that arrive as a stream.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <absl/status/status.h>

#include "parser/io/file.h"

namespace opblame::parser {

// A temporary file with no name, in $TMPDIR. It is gone when the spool and its files are, however
// the process ends.
class Spool {
 public:
  // Lets something that needs a path open the file, for the moment that it has one, and write to
  // it in place of Append().
  absl::Status Create(const std::function<absl::Status(const std::string& path)>& open);

  absl::Status Append(std::string_view bytes);

  // The bytes appended since the last cut, as a file.
  File Cut(std::string_view name);

 private:
  struct Descriptor;

  std::shared_ptr<Descriptor> descriptor_;
  uint64_t cut_ = 0;
};

// Writes all of `bytes`. Returns 0, or the system's error number.
int WriteFully(int descriptor, std::string_view bytes);

}  // namespace opblame::parser
