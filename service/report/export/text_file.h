// Writing text quickly: exports have tens of millions of numbers.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <absl/status/status.h>

#include "parser/msprof/capture.h"
#include "service/report/export/export.h"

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
  TextFile(const TextFile&) = delete;

  TextFile& operator<<(char character) {
    char* out = Room(1);
    *out = character;
    next_ = out + 1;
    return *this;
  }
  TextFile& operator<<(std::string_view text) {
    char* out = Room(text.size());
    next_ = out + text.copy(out, text.size());
    return *this;
  }
  template <std::integral Number>
  TextFile& operator<<(Number number) {
    using Wide = std::conditional_t<std::is_signed_v<Number>, int64_t, uint64_t>;
    next_ = Spell(Room(kLongestNumber), Wide{number});
    return *this;
  }
  TextFile& operator<<(Micros time);
  TextFile& operator<<(Rounded number);

  // Each as Rounded, with a comma before it. Most of an export's cells are these.
  void WriteCells(std::span<const double> values);

  // False once the sink has failed, so that a long loop can stop.
  bool ok() const { return status_.ok(); }

  // Sends what is left. Later text goes to the file `next_name`.
  absl::Status Close(std::string next_name = "");

 private:
  static constexpr size_t kLongestNumber = 32;  // With the bytes that are written past its end.

  // These return the end of the digits.
  static char* Spell(char* out, int64_t number);
  static char* Spell(char* out, uint64_t number);

  char* Room(size_t bytes) {
    if (static_cast<size_t>(end_ - next_) < bytes) MakeRoom(bytes);
    return next_;
  }
  void MakeRoom(size_t bytes);

  const Sink& sink_;
  std::string name_;
  std::string buffer_;
  char* next_ = buffer_.data();
  char* end_ = next_;
  absl::Status status_;
};

}  // namespace opblame::exporting
