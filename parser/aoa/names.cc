#include "parser/aoa/names.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

namespace opblame::parser::aoa {
namespace {

constexpr size_t kBlockBytes = 64 * 1024;

uint32_t Hash(std::string_view text) {
  return absl::Hash<absl::string_view>()({text.data(), text.size()});
}

}  // namespace

Name Names::Intern(std::string_view text) {
  // Counting the new name too, since only a free slot ends a search.
  if (4 * (texts_.size() + 1) > 3 * slots_.size()) Reserve(texts_.size() + 32);
  const uint32_t hash = Hash(text);
  Slot& slot = slots_[Probe(text, hash)];
  if (slot.name == kNone) {
    slot = {hash, size()};
    texts_.push_back(Keep(text));
  }
  return slot.name;
}

Name Names::Find(std::string_view text) const {
  return slots_.empty() ? kNone : slots_[Probe(text, Hash(text))].name;
}

void Names::Reserve(size_t count) {
  if (2 * count <= slots_.size()) return;
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * count)));
  const size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.name == kNone) continue;
    size_t index = slot.hash & mask;
    while (slots_[index].name != kNone) index = (index + 1) & mask;
    slots_[index] = slot;
  }
  texts_.reserve(slots_.size());
}

size_t Names::Probe(std::string_view text, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t index = hash & mask;; index = (index + 1) & mask) {
    const Slot& slot = slots_[index];
    if (slot.name == kNone || (slot.hash == hash && texts_[slot.name] == text)) return index;
  }
}

std::string_view Names::Keep(std::string_view text) {
  if (text.size() > free_.size()) {
    const size_t bytes = std::max(text.size(), kBlockBytes);
    free_ = {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(bytes)).get(), bytes};
  }
  const std::string_view kept(free_.data(), text.size());
  std::copy(text.begin(), text.end(), free_.begin());
  free_ = free_.subspan(text.size());
  return kept;
}

}  // namespace opblame::parser::aoa
