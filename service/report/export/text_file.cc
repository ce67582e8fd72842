#include "service/report/export/text_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <absl/time/time.h>
#include <fmt/core.h>

namespace opblame::exporting {
namespace {

// A number below 1000. Its four bytes are copied whole, which is quicker than copying three.
struct DigitGroup {
  std::array<char, 4> text;  // A point, and three digits.
  std::array<char, 4> bare;  // The digits without leading zeros.
  uint8_t bare_size;
  uint8_t fraction_size;  // Of `text` without trailing zeros or a bare point.
};

constexpr std::array<DigitGroup, 1000> kGroups = [] {
  std::array<DigitGroup, 1000> groups = {};
  for (int number = 0; DigitGroup & group : groups) {
    const auto digit = [&](int place) { return static_cast<char>('0' + number / place % 10); };
    group.text = {'.', digit(100), digit(10), digit(1)};
    group.bare_size = number >= 100 ? 3 : number >= 10 ? 2 : 1;
    std::copy_n(group.text.end() - group.bare_size, group.bare_size, group.bare.begin());
    group.fraction_size = number % 10 != 0 ? 4 : number % 100 != 0 ? 3 : number != 0 ? 2 : 0;
    ++number;
  }
  return groups;
}();

char* Put(char* out, const std::array<char, 4>& bytes, size_t kept) {
  std::memcpy(out, bytes.data(), bytes.size());
  return out + kept;
}

char* PutLarge(char* out, uint64_t number);

inline char* PutDigits(char* out, uint64_t number) {
  return number < 1000 ? Put(out, kGroups[number].bare, kGroups[number].bare_size)
                       : PutLarge(out, number);
}

char* PutLarge(char* out, uint64_t number) {
  out = PutDigits(out, number / 1000);
  std::memcpy(out, &kGroups[number % 1000].text[1], 3);
  return out + 3;
}

// Writes the sign of a negative number, and returns the magnitude.
uint64_t PutSign(char*& out, int64_t number) {
  if (number >= 0) return number;
  *out++ = '-';
  return -static_cast<uint64_t>(number);
}

// Whether its thousandths fit in an integer.
bool IsModest(double value) { return std::abs(value) < 1e15; }

inline char* PutRounded(char* out, double value) {
  const uint64_t thousandths =
      PutSign(out, static_cast<int64_t>(value * 1000 + std::copysign(0.5, value)));
  const DigitGroup& fraction = kGroups[thousandths % 1000];
  return Put(PutDigits(out, thousandths / 1000), fraction.text, fraction.fraction_size);
}

}  // namespace

std::string StampedName(const parser::msprof::Capture& capture, std::string_view name,
                        std::string_view extension) {
  return fmt::format(
      "{}_{}.{}", name,
      absl::FormatTime("%Y%m%d%H%M%S", absl::FromUnixNanos(capture.start_ns), absl::UTCTimeZone()),
      extension);
}

char* TextFile::Spell(char* out, uint64_t number) { return PutDigits(out, number); }

char* TextFile::Spell(char* out, int64_t number) {
  const uint64_t magnitude = PutSign(out, number);
  return PutDigits(out, magnitude);
}

TextFile& TextFile::operator<<(Micros time) {
  char* out = Room(kLongestNumber);
  const uint64_t ns = PutSign(out, time.ns);
  next_ = Put(PutDigits(out, ns / 1000), kGroups[ns % 1000].text, 4);
  return *this;
}

TextFile& TextFile::operator<<(Rounded number) {
  if (!IsModest(number.value)) return *this << fmt::format("{:.0f}", number.value);
  next_ = PutRounded(Room(kLongestNumber), number.value);
  return *this;
}

void TextFile::WriteCells(std::span<const double> values) {
  if (!std::ranges::all_of(values, IsModest)) {
    for (const double value : values) *this << ',' << Rounded{value};
    return;
  }
  char* out = Room(values.size() * kLongestNumber);
  for (const double value : values) {
    *out++ = ',';
    out = PutRounded(out, value);
  }
  next_ = out;
}

void TextFile::MakeRoom(size_t bytes) {
  constexpr size_t kBufferBytes = 256 * 1024;
  if (next_ != buffer_.data() && status_.ok()) status_ = sink_(name_, {buffer_.data(), next_});
  buffer_.resize(std::max({buffer_.size(), kBufferBytes, bytes}));
  next_ = buffer_.data();
  end_ = next_ + buffer_.size();
}

absl::Status TextFile::Close(std::string next_name) {
  if (next_ != buffer_.data()) MakeRoom(0);
  name_ = std::move(next_name);
  return status_;
}

}  // namespace opblame::exporting
