// Numbers as exact integers. It is inline since a large trace has tens of millions.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace opblame::parser::json {
namespace internal {

inline constexpr int64_t kNoNumber = INT64_MIN;

inline constexpr std::array<uint64_t, 19> kPowersOfTen = [] {
  std::array<uint64_t, 19> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// Appends the digits at `next` to `value`, and returns their end.
inline const char* AppendDigits(const char* next, const char* end, uint64_t& value) {
  for (; next != end && static_cast<unsigned>(*next - '0') < 10; ++next)
    value = value * 10 + (*next - '0');
  return next;
}

// The same, eight bytes at a time, but it leaves those of the last seven.
inline const char* AppendWords(const char* next, const char* end, uint64_t& value) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  for (int count = 8; std::endian::native == std::endian::little && count == 8 && end - next >= 8;
       next += count) {
    uint64_t word;
    std::memcpy(&word, next, sizeof word);
    word ^= kOnes * '0';
    count = std::countr_zero((word | (word + kOnes * (0x80 - 10))) & (kOnes << 7)) / 8;
    if (count == 0) break;
    word <<= 64 - 8 * count;
    word = (word * 10 + (word >> 8)) & 0x00FF'00FF'00FF'00FF;
    word = (word * 100 + (word >> 16)) & 0x0000'FFFF'0000'FFFF;
    value = value * kPowersOfTen[count] + static_cast<uint32_t>(word * 10'000 + (word >> 32));
  }
  return next;
}

int64_t ScaledRoughly(std::string_view number, int digits);

}  // namespace internal

// `number` times ten to the power `digits`, rounded. Plain decimals are exact. It is `otherwise`
// for other text, or past 2^62, so that two results can be added.
//
//   ScaledOr("7343645590491.577", 3, -1) == 7343645590491577
inline int64_t ScaledOr(std::string_view number, int digits, int64_t otherwise) {
  if (number.empty()) return otherwise;
  const char* start = number.data();
  const char* end = start + number.size();
  uint64_t value = 0;
  const char* point = internal::AppendDigits(internal::AppendWords(start, end, value), end, value);
  const char* decimals = point != end && *point == '.' ? point + 1 : point;
  const ptrdiff_t missing = digits - (end - decimals);
  if (internal::AppendDigits(decimals, end, value) == end && point != start && missing >= 0 &&
      point - start + digits <= 19) {
    value *= internal::kPowersOfTen[missing];
    if (value >> 62 == 0) return static_cast<int64_t>(value);
  }
  const int64_t rough = internal::ScaledRoughly(number, digits);
  return rough == internal::kNoNumber ? otherwise : rough;
}

inline std::optional<int64_t> Scaled(std::string_view number, int digits) {
  const int64_t value = ScaledOr(number, digits, internal::kNoNumber);
  return value == internal::kNoNumber ? std::nullopt : std::optional(value);
}

}  // namespace opblame::parser::json
