#include "trace/internal/diff/operators.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "trace/internal/diff/sequence.h"

namespace opblame::trace::internal {
namespace {

// A match is sure if so many neighbours on each side of it match as it does.
constexpr uint32_t kSureMargin = 4;

// A key that both sides have is its own token. Any other has that of its type, past all keys.
std::vector<uint32_t> TokensOf(const Keys& keys) {
  std::vector<uint32_t> tokens(keys.count());
  absl::flat_hash_map<std::string_view, uint32_t> types;
  for (uint32_t id = 0; id < keys.count(); ++id) {
    const std::string_view type = keys.IsOnBothSides(id) ? "" : TypeOf(keys.texts[id]);
    tokens[id] =
        type.empty() ? id : types.try_emplace(type, keys.count() + types.size()).first->second;
  }
  return tokens;
}

// The longest run of `pairs` that ascends on both sides. They already do on the first.
std::vector<Pair> LongestAscent(const std::vector<Pair>& pairs) {
  std::vector<uint32_t> tails;
  std::vector<uint32_t> previous(pairs.size(), kNoPartner);
  for (uint32_t i = 0; i < pairs.size(); ++i) {
    const auto second_of = [&](uint32_t tail) { return pairs[tail].second; };
    const auto tail = tails.empty() || second_of(tails.back()) < pairs[i].second
                          ? tails.end()
                          : std::ranges::lower_bound(tails, pairs[i].second, {}, second_of);
    if (tail != tails.begin()) previous[i] = tail[-1];
    if (tail == tails.end()) {
      tails.push_back(i);
    } else {
      *tail = i;
    }
  }
  std::vector<Pair> ascent(tails.size());
  uint32_t i = tails.empty() ? 0 : tails.back();
  for (size_t k = ascent.size(); k-- > 0; i = previous[i]) ascent[k] = pairs[i];
  return ascent;
}

class OperatorAligner {
 public:
  OperatorAligner(Sides& sides, const Keys& keys)
      : sides_(sides),
        key_count_(keys.count()),
        tokens_(TokensOf(keys)),
        tallies_(2 * size_t{key_count_}),
        aligner_(sides[0].keys.size() + sides[1].keys.size()) {}

  void AlignModel(const std::array<Outline::Range, 2>& ranges) {
    ForEachOperator(ranges,
                    [&](int side, uint32_t, uint32_t token) { ++tallies_[token].counts[side]; });
    items_ = {};
    ForEachOperator(ranges, [&](int side, uint32_t op, uint32_t token) {
      Tally& tally = tallies_[token];
      if (tally.counts[1 - side] == 0) return;
      tally.last_item = items_[side].size();
      items_[side].push_back({token, op, sides_[side].contexts[op]});
    });
    matches_.assign(items_[0].size(), kNoPartner);
    AlignBetween(LongestAscent(Anchors()));
    RecordMatches();
    for (const Item& item : items_[0]) {
      if (IsUnique(item.token)) Link(item.op, items_[1][tallies_[item.token].last_item].op, true);
    }
    ForEachOperator(ranges, [&](int, uint32_t, uint32_t token) { tallies_[token] = {}; });
  }

 private:
  struct Tally {
    std::array<uint32_t, 2> counts = {};
    uint32_t last_item = 0;  // On the second side.
  };

  template <typename Visit>
  void ForEachOperator(const std::array<Outline::Range, 2>& ranges, const Visit& visit) const {
    for (const int side : {0, 1}) {
      for (uint32_t op = ranges[side].begin; op < ranges[side].end; ++op)
        visit(side, op, tokens_[sides_[side].keys[op]]);
    }
  }

  bool IsUnique(uint32_t token) const {
    return token < key_count_ && tallies_[token].counts == std::array<uint32_t, 2>{1, 1};
  }

  // Unique keys that did not move alone.
  std::vector<Pair> Anchors() const {
    const auto& [a, b] = items_;
    const auto agree = [&](size_t i, size_t j) {
      return i < a.size() && j < b.size() && a[i].token == b[j].token;
    };
    std::vector<Pair> anchors;
    for (uint32_t i = 0; i < a.size(); ++i) {
      const uint32_t j = tallies_[a[i].token].last_item;
      if (IsUnique(a[i].token) && (agree(i - 1, j - 1) || agree(i + 1, j + 1)))
        anchors.emplace_back(i, j);
    }
    return anchors;
  }

  void AlignBetween(std::vector<Pair> anchors) {
    anchors.emplace_back(items_[0].size(), items_[1].size());
    Pair start = {0, 0};
    for (const auto& [i, j] : anchors) {
      const uint32_t size = i - start.first;
      aligner_.Align(std::span(items_[0]).subspan(start.first, size),
                     std::span(items_[1]).subspan(start.second, j - start.second),
                     std::span(matches_).subspan(start.first, size), start.second);
      if (i < matches_.size()) matches_[i] = j;
      start = {i + 1, j + 1};
    }
  }

  void RecordMatches() {
    for (uint32_t begin = 0, end = 1; begin < matches_.size(); begin = end++) {
      if (matches_[begin] == kNoPartner) continue;
      while (end < matches_.size() && matches_[end] == matches_[end - 1] + 1) ++end;
      const bool is_at_start = begin == 0 && matches_[begin] == 0;
      const bool is_at_end = end == matches_.size() && matches_[end - 1] + 1 == items_[1].size();
      for (uint32_t i = begin; i < end; ++i) {
        Link(items_[0][i].op, items_[1][matches_[i]].op,
             (is_at_start || i >= begin + kSureMargin) && (is_at_end || i + kSureMargin < end));
      }
    }
  }

  void Link(uint32_t a, uint32_t b, bool is_sure) {
    sides_[0].partners[a] = b;
    sides_[1].partners[b] = a;
    sides_[0].is_sure[a] = sides_[1].is_sure[b] = is_sure;
  }

  Sides& sides_;
  const uint32_t key_count_;
  const std::vector<uint32_t> tokens_;  // By key.
  std::vector<Tally> tallies_;          // By token.
  SequenceAligner aligner_;

  // For the pair of models at hand: the operators whose token the other model has.
  std::array<std::vector<Item>, 2> items_;
  std::vector<uint32_t> matches_;
};

// For each operator, whether a kernel holds it whose `is_paired` is `paired`.
std::vector<bool> HeldBy(const Side& side, bool paired) {
  std::vector<bool> is_held(side.keys.size());
  for (uint32_t kernel = 0; kernel < side.kernel_count(); ++kernel) {
    if (side.is_paired[kernel] != paired) continue;
    for (const uint32_t op : side.OperatorsOf(kernel)) is_held[op] = true;
  }
  return is_held;
}

}  // namespace

void AlignOperators(Sides& sides, std::span<const Pair> models, const Keys& keys) {
  OperatorAligner aligner(sides, keys);
  for (const auto& [a, b] : models)
    aligner.AlignModel(
        {sides[0].outline.models[a].operators, sides[1].outline.models[b].operators});
}

void AlignLeftovers(Sides& sides) {
  absl::flat_hash_map<uint32_t, std::array<std::vector<uint32_t>, 2>> loose;  // By key.
  for (const int side : {0, 1}) {
    const std::vector<bool> is_settled = HeldBy(sides[side], true);
    const std::vector<bool> is_left_over_there = HeldBy(sides[1 - side], false);
    for (uint32_t op = 0; op < is_settled.size(); ++op) {
      const uint32_t partner = sides[side].partners[op];
      if (!is_settled[op] && (partner == kNoPartner || !is_left_over_there[partner]))
        loose[sides[side].keys[op]][side].push_back(op);
    }
  }
  for (const auto& [key, ops] : loose) {
    if (ops[0].size() != ops[1].size()) continue;
    for (const int side : {0, 1}) {
      for (size_t i = 0; i < ops[side].size(); ++i) {
        const uint32_t old = std::exchange(sides[side].partners[ops[side][i]], ops[1 - side][i]);
        if (old != kNoPartner) sides[1 - side].partners[old] = kNoPartner;
      }
    }
  }
}

}  // namespace opblame::trace::internal
