#pragma once

#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

namespace opblame::trace::internal {

// Keeps each distinct string once, at an address that never changes. Id 0 is the empty string.
class StringPool {
 public:
  uint32_t Intern(std::string_view text);
  std::string_view operator[](uint32_t id) const { return texts_[id]; }

 private:
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<std::string_view> texts_ = {""};
  absl::flat_hash_map<std::string_view, uint32_t> ids_;
};

}  // namespace opblame::trace::internal
