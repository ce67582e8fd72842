#include "service/cli/progress.h"

#include <algorithm>
#include <chrono>
#include <string>

#include <fmt/core.h>

#include "service/report/views/words.h"

namespace opblame::cli {

Progress::Progress(const Terminal& terminal, std::span<const parser::File> files)
    : terminal_(terminal) {
  for (const parser::File& file : files) {
    total_bytes_ += file.size();
    files_.emplace_back(file.name(), file.size(),
                        [this, &file](uint64_t offset, std::span<char> buffer) {
                          read_bytes_ += buffer.size();
                          return file.Read(offset, buffer).status();
                        });
  }
  if (terminal.is_interactive() && total_bytes_ > 0)
    drawer_ = std::thread(&Progress::DrawUntilDone, this);
}

Progress::~Progress() {
  if (!drawer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_done_ = true;
  }
  finished_.notify_one();
  drawer_.join();
}

void Progress::DrawUntilDone() {
  constexpr uint64_t kCells = 20;
  constexpr std::string_view kClearLine = "\r\x1b[K";
  std::unique_lock lock(mutex_);
  bool has_drawn = false;
  while (!finished_.wait_for(lock, std::chrono::milliseconds(has_drawn ? 100 : 300),
                             [this] { return is_done_; })) {
    const uint64_t read = std::min<uint64_t>(read_bytes_, total_bytes_);
    std::string line(kClearLine);
    for (uint64_t cell = 0; cell < kCells; ++cell)
      line += cell < read * kCells / total_bytes_ ? "█" : "░";
    line += fmt::format(" {} of {} read", views::Bytes(read), views::Bytes(total_bytes_));
    if (written_bytes_ > 0) line += fmt::format(", {} written", views::Bytes(written_bytes_));
    has_drawn = terminal_.Write(line).ok();
  }
  if (has_drawn) terminal_.Write(kClearLine).IgnoreError();
}

}  // namespace opblame::cli
