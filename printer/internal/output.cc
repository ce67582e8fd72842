#include "printer/internal/output.h"

#include <algorithm>

#include <fmt/core.h>

namespace opblame::printer::internal {
namespace {

std::string_view HtmlEntity(char character) {
  switch (character) {
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '"':
      return "&quot;";
    case '\'':
      return "&#39;";
    default:
      return "";
  }
}

}  // namespace

Output::Output(const Sink& sink, Format format, const Limits& limits)
    : sink_(sink),
      format_(format),
      limits_(limits),
      buffer_(std::make_unique_for_overwrite<char[]>(kChunkBytes)),
      cursor_(buffer_.get()),
      end_(cursor_ + kChunkBytes) {}

void Output::WriteFormatted(std::string_view text) {
  if (style_ != shown_ && text.find_first_not_of(" \t") != std::string_view::npos) Show(style_);
  if (format_ != Format::kHtml) return WriteRaw(text);
  size_t written = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    if (const std::string_view entity = HtmlEntity(text[index]); !entity.empty()) {
      WriteRaw(text.substr(written, index - written));
      WriteRaw(entity);
      written = index + 1;
    }
  }
  WriteRaw(text.substr(written));
}

void Output::Show(Style style) {
  const bool html = format_ == Format::kHtml;
  if (shown_ != Style::kPlain) {
    // The old style ends with its last visible character, and not with the spaces after that.
    const std::string_view close = html ? "</span>" : "\x1b[0m";
    Reserve(close.size());
    char* const text_end = TextEnd();
    std::memmove(text_end + close.size(), text_end, cursor_ - text_end);
    cursor_ += close.copy(text_end, close.size());
  }
  if (style != Style::kPlain) {
    WriteRaw(html ? "<span class=\"op-" : "\x1b[");
    WriteRaw(html ? StyleName(style) : AnsiCode(style));
    WriteRaw(html ? "\">" : "m");
  }
  shown_ = style;
}

void Output::MakeRoom(size_t size) {
  // White space at the end stays, since a newline may yet trim it.
  const char* const text_end = TextEnd();
  Flush(text_end);
  const size_t kept = Affords(cursor_ - text_end) ? cursor_ - text_end : 0;
  if (const size_t needed = 2 * kept + size; needed > static_cast<size_t>(end_ - buffer_.get())) {
    auto larger = std::make_unique_for_overwrite<char[]>(needed);
    std::memcpy(larger.get(), text_end, kept);
    buffer_ = std::move(larger);
    end_ = buffer_.get() + needed;
  } else {
    std::memmove(buffer_.get(), text_end, kept);
  }
  cursor_ = buffer_.get() + kept;
}

void Output::Flush(const char* end) {
  const std::string_view chunk(buffer_.get(), end - buffer_.get());
  if (!chunk.empty() && Affords(chunk.size())) status_ = sink_(chunk);
  spent_bytes_ += chunk.size();
}

bool Output::Affords(uint64_t bytes) {
  if (ok() && spent_bytes_ + bytes > limits_.max_bytes) {
    status_ = absl::ResourceExhaustedError(
        fmt::format("the output is longer than the limit of {} bytes", limits_.max_bytes));
  }
  return ok();
}

void Output::FailForSteps() {
  if (!ok()) return;
  status_ = absl::ResourceExhaustedError(
      fmt::format("the input expands so far that printing it takes more than the limit of {} steps",
                  limits_.max_steps));
}

absl::Status Output::Finish() {
  Show(Style::kPlain);
  Flush(cursor_);
  cursor_ = buffer_.get();
  return status_;
}

}  // namespace opblame::printer::internal
