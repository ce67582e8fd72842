#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <span>
#include <vector>

namespace opblame::parser::msprof {

// Reserves room in huge pages where the system has them. Touching a column's memory for the first
// time in small pages takes longer than decoding the records that fill it.
template <typename Item>
void ReserveColumn(std::vector<Item>& column, size_t count) {
  constexpr size_t kHugePage = 2 << 20;
  column.reserve(count);
  char* start = reinterpret_cast<char*>(column.data());
  const size_t bytes = std::span(column.data(), column.capacity()).size_bytes();
  const size_t skip = -reinterpret_cast<uintptr_t>(start) % kHugePage;
  if (bytes >= skip + kHugePage) madvise(start + skip, bytes - skip, MADV_HUGEPAGE);
}

template <typename Item>
void FillColumn(std::vector<Item>& column, size_t count, const Item& item = {}) {
  ReserveColumn(column, count);
  column.assign(count, item);
}

}  // namespace opblame::parser::msprof
