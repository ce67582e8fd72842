// A progress bar for work that takes a while.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "parser/io/file.h"
#include "service/cli/terminal.h"

namespace opblame::cli {

// Shows how much of some files has been read, on a terminal only, from when the work has taken a
// moment until it is destroyed.
class Progress {
 public:
  Progress(const Terminal& terminal, std::span<const parser::File> files);
  Progress(const Progress&) = delete;
  ~Progress();

  // The same files, but counted as they are read. They must not outlive this.
  std::span<const parser::File> files() const { return files_; }

  void CountWritten(uint64_t bytes) { written_bytes_ += bytes; }

 private:
  void DrawUntilDone();

  const Terminal& terminal_;
  std::vector<parser::File> files_;
  uint64_t total_bytes_ = 0;
  std::atomic<uint64_t> read_bytes_ = 0;
  std::atomic<uint64_t> written_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_done_ = false;
  std::thread drawer_;
};

}  // namespace opblame::cli
