#include "parser/io/copies.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "parser/io/stream.h"

namespace opblame::parser {

std::vector<bool> FindCopies(size_t count, const Digest& digest) {
  std::vector<std::vector<size_t>> groups(1, std::vector<size_t>(count));
  std::iota(groups[0].begin(), groups[0].end(), 0);
  for (const uint64_t max_bytes : {uint64_t{4} << 10, uint64_t{1} << 20, UINT64_MAX}) {
    for (const std::vector<size_t>& group : std::exchange(groups, {})) {
      if (group.size() < 2) continue;
      std::map<uint64_t, std::vector<size_t>> by_digest;
      for (const size_t index : group) by_digest[digest(index, max_bytes)].push_back(index);
      for (auto& [key, alike] : by_digest) groups.push_back(std::move(alike));
    }
  }
  std::vector<bool> is_copy(count);
  for (const std::vector<size_t>& group : groups) {
    for (const size_t index : std::span(group).subspan(1)) is_copy[index] = true;
  }
  return is_copy;
}

uint64_t DigestOf(const File& file, uint64_t max_bytes) {
  constexpr uint64_t kPieceBytes = 64 << 10;
  const std::hash<std::string_view> hash;
  Stream stream(file);
  std::string piece(std::min(kPieceBytes, max_bytes), '\0');
  uint64_t digest = 0;
  // Pieces are filled, since a stream gives its bytes in other portions when it is compressed.
  for (uint64_t done = 0; done < max_bytes; done += piece.size()) {
    size_t size = 0;
    while (size < piece.size()) {
      const absl::StatusOr<size_t> count = stream.Read(std::span(piece).subspan(size));
      if (!count.ok() && !absl::IsDataLoss(count.status())) return hash(file.name());
      if (count.value_or(0) == 0) break;
      size += *count;
    }
    digest = digest * 0x9E3779B97F4A7C15 + hash({piece.data(), size});
    if (size < piece.size()) break;
  }
  return digest;
}

}  // namespace opblame::parser
