// memcpy for the few bytes that a printer moves at a time, where a call costs more than the copy.
#pragma once

#include <cstring>
#include <string_view>

namespace opblame::printer::internal {

// Returns the end of the copy.
[[gnu::always_inline]] inline char* CopyBytes(std::string_view bytes, char* to) {
  const char* const from = bytes.data();
  const size_t size = bytes.size();
  // Two copies of a fixed size, which may overlap, cover every size up to twice that.
  const auto copy_both_ends = [=](size_t fixed) {
    std::memcpy(to, from, fixed);
    std::memcpy(to + size - fixed, from + size - fixed, fixed);
  };
  if (size > 16) {
    std::memcpy(to, from, size);
  } else if (size >= 8) {
    copy_both_ends(8);
  } else if (size >= 4) {
    copy_both_ends(4);
  } else if (size > 0) {
    copy_both_ends(1);
    to[size / 2] = from[size / 2];
  }
  return to + size;
}

}  // namespace opblame::printer::internal
