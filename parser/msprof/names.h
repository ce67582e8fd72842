#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

namespace opblame::parser::msprof {

// Equal texts have equal ids. 0 is the empty text.
using NameId = uint32_t;

// Every distinct text of a capture. Views of them stay valid when the table grows or is moved.
class Names {
 public:
  Names() { Intern(""); }
  Names(Names&&) noexcept = default;
  Names& operator=(Names&&) noexcept = default;

  NameId Intern(std::string_view text) {
    const auto entry = ids_.lazy_emplace(text, [&](const auto& construct) {
      const NameId id = texts_.size();
      construct(texts_.emplace_back(text), id);
    });
    return entry->second;
  }

  void Reserve(size_t count) { ids_.reserve(count); }

  std::string_view operator[](NameId id) const { return texts_[id]; }
  size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> texts_;
  absl::flat_hash_map<std::string_view, NameId> ids_;
};

}  // namespace opblame::parser::msprof
