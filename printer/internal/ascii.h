// Printable ASCII needs no escaping and is one column a byte, so it takes every fast path.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace opblame::printer::internal {

template <typename Word>
uint64_t Load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

constexpr bool IsPrintableAscii(char byte) { return byte >= ' ' && byte <= '~'; }

// Tests eight bytes at once: adding 0x60 sets the top bit from ' ' on, and adding 1 past '~'.
constexpr bool ArePrintableAscii(uint64_t bytes) {
  constexpr uint64_t kEach = 0x0101010101010101;
  return ((~(bytes + 0x60 * kEach) | (bytes + kEach) | bytes) & 0x80 * kEach) == 0;
}

inline bool IsPrintableAscii(std::string_view text) {
  for (; text.size() >= 8; text.remove_prefix(8)) {
    if (!ArePrintableAscii(Load<uint64_t>(text.begin()))) return false;
  }
  for (const char byte : text) {
    if (!IsPrintableAscii(byte)) return false;
  }
  return true;
}

}  // namespace opblame::printer::internal
