#pragma once

#include <array>
#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

namespace opblame::trace::internal {

// Keeps each distinct string once, at an address that never changes. Id 0 is the empty string.
class StringPool {
 public:
  uint32_t Intern(std::string_view text) {
    if (text.empty()) return 0;
    uint32_t& recent = recent_[text.size() % recent_.size()];
    if (texts_[recent] != text) recent = FindOrAdd(text);
    return recent;
  }

  std::string_view operator[](uint32_t id) const { return texts_[id]; }

 private:
  // With its hash at hand, the table grows without reading every string again.
  struct Key {
    size_t hash;
    std::string_view text;

    bool operator==(const Key&) const = default;

    template <typename Hasher>
    friend Hasher AbslHashValue(Hasher hasher, const Key& key) {
      return Hasher::combine(std::move(hasher), key.hash);
    }
  };

  uint32_t FindOrAdd(std::string_view text);

  // The last id of each length. Passes, models and files come again and again, and need no hashing.
  std::array<uint32_t, 64> recent_ = {};
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<std::string_view> texts_ = {""};
  absl::flat_hash_map<Key, uint32_t> ids_;
};

}  // namespace opblame::trace::internal
