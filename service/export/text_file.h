// Writing text quickly: exports have tens of millions of numbers.
#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <absl/status/status.h>

#include "parser/msprof/capture.h"
#include "service/export/export.h"

namespace opblame::exporting {

// Nanoseconds as microseconds, with exactly three decimals: "12.500".
struct Micros {
  int64_t ns;
};

// Rounded to three decimals, without trailing zeros: "12.5".
struct Rounded {
  double value;
};

// "NAME_YYYYMMDDhhmmss.EXTENSION". The stamp is when the capture began, in UTC, so exporting again
// gives the same names.
std::string StampedName(const parser::msprof::Capture& capture, std::string_view name,
                        std::string_view extension);

class TextFile {
 public:
  TextFile(const Sink& sink, std::string name) : sink_(sink), name_(std::move(name)) {}

  TextFile& operator<<(char character) {
    *Room(1) = character;
    ++size_;
    return *this;
  }
  TextFile& operator<<(std::string_view text) {
    size_ += text.copy(Room(text.size()), text.size());
    return *this;
  }
  TextFile& operator<<(std::integral auto number) {
    char* start = Room(kLongestNumber);
    size_ += std::to_chars(start, start + kLongestNumber, number).ptr - start;
    return *this;
  }
  TextFile& operator<<(Micros time);
  TextFile& operator<<(Rounded number);

  // False once the sink has failed, so that a long loop can stop.
  bool ok() const { return status_.ok(); }

  // Sends what is left. Later text goes to the file `next_name`.
  absl::Status Close(std::string next_name = "");

 private:
  static constexpr size_t kLongestNumber = 24;

  char* Room(size_t bytes) {
    if (buffer_.size() - size_ < bytes) MakeRoom(bytes);
    return buffer_.data() + size_;
  }
  void MakeRoom(size_t bytes);

  const Sink& sink_;
  std::string name_;
  std::string buffer_;
  size_t size_ = 0;
  absl::Status status_;
};

}  // namespace opblame::exporting
