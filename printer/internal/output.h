// The buffer between a printer and its sink. It knows the formats, trimming and the limits.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include <absl/status/status.h>

#include "printer/internal/copy_bytes.h"
#include "printer/render.h"
#include "printer/style.h"

namespace opblame::printer::internal {

// What visiting a node counts for against Limits::max_steps, where reading a byte counts for 1.
constexpr uint64_t kStepsPerNode = 16;

// After a failure, writes are dropped, so a printer need only look at ok() now and then.
class Output {
 public:
  Output(const Sink& sink, Format format, const Limits& limits);

  bool ok() const { return status_.ok(); }

  // The style of the text that follows. Its markup is written only once there is some to show.
  Style style() const { return style_; }
  void set_style(Style style) { style_ = style; }

  void Write(std::string_view text) {
    if (format_ == Format::kPlain) return WriteRaw(text);
    WriteFormatted(text);
  }

  // Writes up to the first control character or `end`, and returns that place.
  const char* WriteAscii(const char* text, const char* end) {
    const char* const begin = text;
    if (format_ == Format::kPlain && end - text <= end_ - cursor_) {
      char* cursor = cursor_;
      while (text != end && *text >= ' ') *cursor++ = *text++;
      cursor_ = cursor;
    } else {
      while (text != end && *text >= ' ') ++text;
      Write({begin, text});
    }
    return text;
  }

  // Writes `text` in `style`, and leaves the current style as it is.
  void Write(std::string_view text, Style style) {
    if (format_ == Format::kPlain) return WriteRaw(text);
    std::swap(style_, style);
    WriteFormatted(text);
    style_ = style;
  }

  // Writes bytes whatever the format and the style.
  void WriteRaw(std::string_view bytes) {
    Reserve(bytes.size());
    cursor_ = CopyBytes(bytes, cursor_);
  }

  void WriteSpaces(size_t count) {
    constexpr std::string_view kSpaces = "                ";
    if (count <= kSpaces.size()) return WriteRaw(kSpaces.substr(0, count));
    if (count > kChunkBytes && !Affords(count)) return;
    Reserve(count);
    std::memset(cursor_, ' ', count);
    cursor_ += count;
  }

  void TrimLine() {
    char* const text_end = TextEnd();
    spent_bytes_ += cursor_ - text_end;
    cursor_ = text_end;
    if (spent_bytes_ > limits_.max_bytes) Affords(0);
  }

  void EndLine() {
    if (shown_ != Style::kPlain) Show(Style::kPlain);
    WriteRaw("\n");
  }

  // Counts work that may leave no output.
  void Spend(uint64_t steps) {
    steps_ += steps;
    if (steps_ > limits_.max_steps) FailForSteps();
  }

  // Hands the rest to the sink.
  absl::Status Finish();

 private:
  static constexpr size_t kChunkBytes = 64 * 1024;

  void Reserve(size_t size) {
    if (static_cast<size_t>(end_ - cursor_) < size) MakeRoom(size);
  }

  // Where the spaces and tabs at the end of the buffer begin.
  char* TextEnd() const {
    char* end = cursor_;
    while (end != buffer_.get() && (end[-1] == ' ' || end[-1] == '\t')) --end;
    return end;
  }

  void WriteFormatted(std::string_view text);
  void Show(Style style);
  void MakeRoom(size_t size);
  void Flush(const char* end);
  bool Affords(uint64_t bytes);
  void FailForSteps();

  const Sink& sink_;
  const Format format_;
  const Limits limits_;
  std::unique_ptr<char[]> buffer_;
  char* cursor_;
  char* end_;
  Style style_ = Style::kPlain;
  Style shown_ = Style::kPlain;  // The style whose markup is open.
  uint64_t spent_bytes_ = 0;     // Flushed or trimmed.
  uint64_t steps_ = 0;
  absl::Status status_;
};

}  // namespace opblame::printer::internal
