// Reading a file of any size in pieces, without copying each record out of the buffer.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <absl/status/status.h>

#include "parser/io/file.h"
#include "parser/io/problems.h"
#include "parser/io/stream.h"

namespace opblame::parser {

// A view that slides over a file, compressed or not. Views that it returns last until it next
// reads.
class Window {
 public:
  // No single record, such as a line or a JSON element, may be longer.
  static constexpr size_t kMaxBytes = size_t{1} << 31;

  // Over the bytes as they are.
  explicit Window(const File& file);

  // Over the text, as ReadText would give it. Only UTF-16 is not streamed.
  static Window OfText(const File& file);

  // What has been read and not yet consumed.
  std::string_view bytes() const { return {buffer_.data() + begin_, end_ - begin_}; }

  // Where bytes() starts, in the decompressed file.
  Place place() const { return {name_, offset_}; }

  // `count` must not exceed the size of bytes().
  void Consume(size_t count) {
    begin_ += count;
    offset_ += count;
  }

  // Makes bytes() longer, by at least as much again where the file allows. False at the end.
  bool Extend();

  // Each is false if the file ends first.
  bool Require(uint64_t count);
  bool Skip(uint64_t count);

  // Consumes `count` bytes, or all that are left, and returns them in `buffer`. New ones are read
  // straight into it.
  std::string_view Take(size_t count, std::string& buffer);
  // Undoes the consuming of `bytes`, which lie elsewhere.
  void PutBack(std::string_view bytes);

  // Consumes the next line, and returns it without its LF or CRLF.
  std::optional<std::string_view> NextLine();

  // Call it last. Damaged compressed data is counted as a problem, and a failure to read is
  // returned.
  absl::Status Finish(Problems& problems) const;

 private:
  // Returns the bytes read, which are fewer only at the end.
  size_t Fill(std::span<char> buffer);

  std::string name_;
  Stream stream_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t offset_ = 0;
  bool at_end_ = false;
  absl::Status status_;
};

// The first 64 KiB of the file's text, for telling formats apart. Empty if it cannot be read.
std::string HeadOf(const File& file);

}  // namespace opblame::parser
