#include "service/export/text_file.h"

#include <algorithm>
#include <cmath>

#include <absl/time/time.h>
#include <fmt/core.h>

namespace opblame::exporting {

std::string StampedName(const parser::msprof::Capture& capture, std::string_view name,
                        std::string_view extension) {
  return fmt::format(
      "{}_{}.{}", name,
      absl::FormatTime("%Y%m%d%H%M%S", absl::FromUnixNanos(capture.start_ns), absl::UTCTimeZone()),
      extension);
}

TextFile& TextFile::operator<<(Micros time) {
  if (time.ns < 0) *this << '-';
  const uint64_t ns = time.ns < 0 ? -static_cast<uint64_t>(time.ns) : time.ns;
  *this << ns / 1000;
  const auto fraction = static_cast<unsigned>(ns % 1000);
  char* out = Room(4);
  out[0] = '.';
  out[1] = static_cast<char>('0' + fraction / 100);
  out[2] = static_cast<char>('0' + fraction / 10 % 10);
  out[3] = static_cast<char>('0' + fraction % 10);
  size_ += 4;
  return *this;
}

TextFile& TextFile::operator<<(Rounded number) {
  if (!(std::abs(number.value) < 1e15)) return *this << fmt::format("{:.0f}", number.value);
  const auto thousandths =
      static_cast<int64_t>(number.value * 1000 + std::copysign(0.5, number.value));
  if (thousandths % 1000 == 0) return *this << thousandths / 1000;
  *this << Micros{thousandths};
  while (buffer_[size_ - 1] == '0') --size_;
  return *this;
}

void TextFile::MakeRoom(size_t bytes) {
  constexpr size_t kBufferBytes = 256 * 1024;
  if (size_ > 0 && status_.ok()) status_ = sink_(name_, {buffer_.data(), size_});
  size_ = 0;
  buffer_.resize(std::max({buffer_.size(), kBufferBytes, bytes}));
}

absl::Status TextFile::Close(std::string next_name) {
  if (size_ > 0) MakeRoom(0);
  name_ = std::move(next_name);
  return status_;
}

}  // namespace opblame::exporting
