#include "trace/internal/diff/keys.h"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

namespace opblame::trace::internal {
namespace {

constexpr size_t kNone = std::string_view::npos;

// `text_of(side, i)` is the key of an operator.
template <typename TextOf>
Keys Number(std::array<size_t, 2> counts, const TextOf& text_of) {
  Keys keys;
  absl::flat_hash_map<std::string_view, uint32_t> ids(std::max(counts[0], counts[1]));
  for (const int side : {0, 1}) {
    keys.ids[side].reserve(counts[side]);
    for (size_t i = 0; i < counts[side]; ++i) {
      // Keys mostly come in the order of the first side or layer, which saves a cache miss.
      const std::string_view text = text_of(side, i);
      uint32_t id = i == 0 ? 0 : keys.ids[side].back() + 1;
      if (id >= keys.count() || keys.texts[id] != text)
        id = ids.try_emplace(text, keys.count()).first->second;
      if (id == keys.count()) {
        keys.texts.push_back(text);
        keys.sides.push_back(0);
      }
      keys.sides[id] |= 1U << side;
      keys.ids[side].push_back(id);
    }
  }
  return keys;
}

size_t DigitCount(std::string_view text) {
  return std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
}

}  // namespace

std::string_view WithoutCounter(std::string_view key) {
  while (true) {
    const std::string_view word = key.substr(0, key.find_last_not_of("0123456789") + 1);
    size_t mark = word.ends_with("-op") ? 3 : 0;
    if (!word.empty() && std::string_view("_.:").find(word.back()) != kNone) mark = 1;
    if (word.size() == key.size() || mark == 0 || mark == word.size()) return key;
    key = word.substr(0, word.size() - mark);
  }
}

std::string_view TypeOf(std::string_view key) {
  if (const size_t open = key.rfind(" ["); open != kNone && key.ends_with(']'))
    return key.substr(open + 2, key.size() - open - 3);
  const size_t colon = key.rfind(": ");
  return colon == kNone ? key : key.substr(colon + 2);
}

bool NaturallyPrecedes(std::string_view a, std::string_view b) {
  const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
  const bool is_in_number = same > 0 && absl::ascii_isdigit(a[same - 1]);
  a.remove_prefix(same);
  b.remove_prefix(same);
  const size_t a_digits = DigitCount(a);
  const size_t b_digits = DigitCount(b);
  if (a_digits != b_digits && (is_in_number || std::min(a_digits, b_digits) > 0))
    return a_digits < b_digits;
  return a.substr(0, 1) < b.substr(0, 1);
}

Keys Keys::Of(const Outline& before, const Outline& after) {
  return Number({before.operators.size(), after.operators.size()},
                [&](int side, size_t i) { return (side == 0 ? before : after).operators[i].key; });
}

std::optional<Keys> Keys::WithoutChangedCounters() const {
  absl::flat_hash_map<std::string_view, uint8_t> changed;  // The sides with a counter of their own.
  bool is_any_replaced = false;
  for (uint32_t id = 0; id < count(); ++id) {
    if (IsOnBothSides(id)) continue;
    uint8_t& own = changed[WithoutCounter(texts[id])];
    own |= sides[id];
    is_any_replaced |= own == 3;
  }
  if (!is_any_replaced) return std::nullopt;
  return Number({ids[0].size(), ids[1].size()}, [&](int side, size_t i) {
    const std::string_view text = texts[ids[side][i]];
    const std::string_view stem = WithoutCounter(text);
    return changed.contains(stem) ? stem : text;
  });
}

}  // namespace opblame::trace::internal
