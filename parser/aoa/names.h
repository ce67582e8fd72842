// Interned text: a checkpoint's names are long and alike, so they are compared as numbers.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace opblame::parser::aoa {

// An index into `Names`.
using Name = uint32_t;

// Stands for no name, and for the lack of any other index.
inline constexpr uint32_t kNone = UINT32_MAX;

// Numbers distinct texts from 0, in order of arrival. Views stay valid while the table lives,
// even if it is moved.
class Names {
 public:
  Name Intern(std::string_view text);

  // `kNone` if `text` was never interned.
  Name Find(std::string_view text) const;

  std::string_view operator[](Name name) const { return texts_[name]; }
  uint32_t size() const { return texts_.size(); }

  // Makes room for `count` names in all.
  void Reserve(size_t count);

 private:
  struct Slot {
    uint32_t hash = 0;
    Name name = kNone;
  };

  // The slot that holds `text`, or the free one where it belongs.
  size_t Probe(std::string_view text, uint32_t hash) const;
  std::string_view Keep(std::string_view text);

  std::vector<std::string_view> texts_;
  std::vector<Slot> slots_;  // Open addressing; a power of two, at most three quarters full.
  std::vector<std::unique_ptr<char[]>> blocks_;
  std::span<char> free_;
};

}  // namespace opblame::parser::aoa
