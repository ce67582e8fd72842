#include "parser/io/window.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include "parser/io/text.h"

namespace opblame::parser {
namespace {

// Small enough to stay in the processor's cache between reading and parsing.
constexpr size_t kStepBytes = 64 * 1024;

}  // namespace

Window::Window(const File& file) : name_(file.name()), stream_(file) {}

Window Window::OfText(const File& file) {
  Window window(file);
  window.Extend();
  if (const ByteOrderMark mark = ByteOrderMarkOf(window.bytes()); mark.encoding == "UTF-8") {
    window.Consume(mark.size);
  } else {
    absl::StatusOr<std::string> text = ReadText(file);
    window.status_ = text.status();
    window.buffer_ = std::move(text).value_or("");
    window.end_ = window.buffer_.size();
    window.at_end_ = true;
  }
  return window;
}

bool Window::Extend() {
  if (at_end_) return false;
  const size_t kept = end_ - begin_;
  if (kept >= kMaxBytes) {
    status_ = absl::ResourceExhaustedError(
        fmt::format("{}: the record at byte {} is longer than the limit of {} bytes", name_,
                    offset_, kMaxBytes));
    at_end_ = true;
    return false;
  }
  std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  begin_ = 0;
  end_ = kept;
  const size_t wanted = std::min(kept + std::max(kept, kStepBytes), kMaxBytes);
  if (buffer_.size() < wanted) buffer_.resize(wanted);
  end_ += Fill({buffer_.data() + end_, wanted - end_});
  return end_ > kept;
}

size_t Window::Fill(std::span<char> buffer) {
  size_t size = 0;
  while (size < buffer.size() && !at_end_) {
    const absl::StatusOr<size_t> count = stream_.Read(buffer.subspan(size));
    status_ = count.status();
    size += count.value_or(0);
    at_end_ = count.value_or(0) == 0;
  }
  return size;
}

std::string_view Window::Take(size_t count, std::string& buffer) {
  buffer.resize(count);
  const size_t held = bytes().copy(buffer.data(), count);
  const size_t added = Fill(std::span(buffer).subspan(held));
  Consume(held);
  offset_ += added;
  return {buffer.data(), held + added};
}

void Window::PutBack(std::string_view bytes) {
  if (bytes.size() > begin_) {
    buffer_.resize(end_);
    buffer_.replace(0, begin_, bytes.size(), '\0');
    begin_ = bytes.size();
    end_ = buffer_.size();
  }
  begin_ -= bytes.size();
  offset_ -= bytes.size();
  bytes.copy(buffer_.data() + begin_, bytes.size());
}

bool Window::Require(uint64_t count) {
  while (bytes().size() < count) {
    if (!Extend()) return false;
  }
  return true;
}

bool Window::Skip(uint64_t count) {
  while (bytes().size() < count) {
    count -= bytes().size();
    Consume(bytes().size());
    if (!Extend()) return false;
  }
  Consume(count);
  return true;
}

std::optional<std::string_view> Window::NextLine() {
  while (bytes().find('\n') == std::string_view::npos && Extend()) {
  }
  std::string_view rest = bytes();
  if (rest.empty()) return std::nullopt;
  const std::string_view line = TakeLine(rest);
  Consume(bytes().size() - rest.size());
  return line;
}

absl::Status Window::Finish(Problems& problems) const {
  if (!absl::IsDataLoss(status_)) return status_;
  problems.Add("damaged_file", {name_}, std::string(status_.message()));
  return absl::OkStatus();
}

std::string HeadOf(const File& file) {
  return std::string(Window::OfText(file).bytes().substr(0, kStepBytes));
}

}  // namespace opblame::parser
