#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "parser/msprof/events.h"

namespace opblame::parser::msprof {

// Keeps each distinct list of tensors once: a million launches have a few thousand.
class TensorLists {
 public:
  explicit TensorLists(Events& events) : lists_(events.tensor_lists) {}

  // The list that is `earlier`, which may be kNone, and then `more`.
  uint32_t Extend(uint32_t earlier, std::span<const Tensor> more) {
    std::vector<Tensor> joined;
    if (earlier != kNone) {
      joined = lists_[earlier];
      joined.insert(joined.end(), more.begin(), more.end());
      more = joined;
    }
    return indices_
        .lazy_emplace(BytesOf(more),
                      [&](const auto& construct) {
                        const uint32_t index = lists_.size();
                        construct(BytesOf(lists_.emplace_back(more.begin(), more.end())), index);
                      })
        ->second;
  }

 private:
  static std::string_view BytesOf(std::span<const Tensor> tensors) {
    return {reinterpret_cast<const char*>(tensors.data()), tensors.size_bytes()};
  }

  std::vector<std::vector<Tensor>>& lists_;
  absl::flat_hash_map<std::string_view, uint32_t> indices_;
};

}  // namespace opblame::parser::msprof
