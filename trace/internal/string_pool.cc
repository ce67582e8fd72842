#include "trace/internal/string_pool.h"

namespace opblame::trace::internal {

uint32_t StringPool::FindOrAdd(std::string_view text) {
  const size_t hash = absl::HashOf(absl::string_view(text.data(), text.size()));
  const auto entry = ids_.lazy_emplace(Key{hash, text}, [&](const auto& construct) {
    char* copy = static_cast<char*>(arena_.allocate(text.size(), 1));
    text.copy(copy, text.size());
    construct(Key{hash, {copy, text.size()}}, texts_.size());
    texts_.emplace_back(copy, text.size());
  });
  return entry->second;
}

}  // namespace opblame::trace::internal
