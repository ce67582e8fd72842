// Uploaded files, kept for the length of a call.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "opblame/v1/common.pb.h"
#include "parser/io/file.h"
#include "parser/io/spool.h"

namespace opblame::server {

// All files share one nameless temporary file. So a client's names never reach the file system,
// and nothing is left behind, even by a crash.
class Upload {
 public:
  explicit Upload(uint64_t max_bytes) : max_bytes_(max_bytes) {}

  absl::Status Add(const v1::FileChunk& chunk);

  // Ordered by name.
  std::vector<parser::File> Finish();

  uint64_t byte_count() const { return byte_count_; }

 private:
  const uint64_t max_bytes_;
  parser::Spool spool_;
  std::set<std::string> names_;
  std::string current_name_;
  std::vector<parser::File> files_;
  uint64_t byte_count_ = 0;
  uint64_t name_bytes_ = 0;
};

}  // namespace opblame::server
