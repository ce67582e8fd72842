#include "trace/internal/diff/models.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <string_view>
#include <tuple>

namespace opblame::trace::internal {
namespace {

// Comparing every model with every other is quadratic, so past this they go by name.
constexpr size_t kMaxCompared = 64;

template <typename Value>
std::vector<Value> Sorted(std::span<const Value> values, Outline::Range range) {
  std::vector<Value> sorted(values.begin() + range.begin, values.begin() + range.end);
  std::ranges::sort(sorted);
  return sorted;
}

template <typename Value>
double Likeness(const std::vector<Value>& a, const std::vector<Value>& b) {
  std::vector<Value> common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return static_cast<double>(common.size()) / static_cast<double>(a.size() + b.size() + 1);
}

class ModelPairer {
 public:
  explicit ModelPairer(const Sides& sides) : sides_(sides) {
    for (const int side : {0, 1}) {
      for (uint32_t i = 0; i < sides[side].outline.models.size(); ++i) left_[side].push_back(i);
    }
  }

  std::vector<Pair> Run() && {
    PairEqual([&](int side, uint32_t i) { return std::pair(HashOf(side, i), At(side, i).name); });
    // Or a split in one model and a merge in its like would pass as an exchange of their names.
    PairEqual([&](int side, uint32_t i) {
      return std::pair(Sorted(sides_[side].keys, At(side, i).operators), At(side, i).name);
    });
    PairEqual([&](int side, uint32_t i) { return HashOf(side, i); });
    if (std::max(left_[0].size(), left_[1].size()) <= kMaxCompared) PairAlike();
    PairEqual([&](int side, uint32_t i) { return At(side, i).name; });
    if (left_[0].size() == 1 && left_[1].size() == 1) pairs_.emplace_back(left_[0][0], left_[1][0]);
    return std::move(pairs_);
  }

 private:
  const Outline::Model& At(int side, uint32_t i) const { return sides_[side].outline.models[i]; }

  uint64_t HashOf(int side, uint32_t i) const {
    uint64_t hash = 0;
    for (uint32_t k = At(side, i).kernels.begin; k < At(side, i).kernels.end; ++k)
      hash += Mix(sides_[side].signatures[k]);
    return hash;
  }

  template <typename KeyOf>
  void PairEqual(const KeyOf& key_of) {
    std::map<decltype(key_of(0, 0)), std::deque<uint32_t>> waiting;
    for (const uint32_t i : left_[1]) waiting[key_of(1, i)].push_back(i);
    for (const uint32_t i : std::exchange(left_[0], {})) {
      std::deque<uint32_t>& equals = waiting[key_of(0, i)];
      if (equals.empty()) {
        left_[0].push_back(i);
        continue;
      }
      pairs_.emplace_back(i, equals.front());
      equals.pop_front();
    }
    left_[1].clear();
    for (const auto& [key, models] : waiting)
      left_[1].insert(left_[1].end(), models.begin(), models.end());
    std::ranges::sort(left_[1]);
  }

  void PairAlike() {
    std::array<std::vector<std::vector<uint32_t>>, 2> keys;
    std::array<std::vector<std::vector<uint64_t>>, 2> signatures;
    for (const int side : {0, 1}) {
      for (const uint32_t i : left_[side]) {
        keys[side].push_back(Sorted(sides_[side].keys, At(side, i).operators));
        signatures[side].push_back(Sorted<uint64_t>(sides_[side].signatures, At(side, i).kernels));
      }
    }
    using Score = std::tuple<double, bool, double>;
    std::vector<std::pair<Score, Pair>> candidates;
    for (size_t a = 0; a < left_[0].size(); ++a) {
      for (size_t b = 0; b < left_[1].size(); ++b) {
        const Pair pair = {left_[0][a], left_[1][b]};
        const Score score = {Likeness(keys[0][a], keys[1][b]),
                             At(0, pair.first).name == At(1, pair.second).name,
                             Likeness(signatures[0][a], signatures[1][b])};
        if (std::get<0>(score) > 0) candidates.emplace_back(score, pair);
      }
    }
    std::ranges::stable_sort(candidates, std::greater(), &std::pair<Score, Pair>::first);
    for (const auto& [score, pair] : candidates) {
      if (!std::ranges::binary_search(left_[0], pair.first) ||
          !std::ranges::binary_search(left_[1], pair.second))
        continue;
      pairs_.push_back(pair);
      std::erase(left_[0], pair.first);
      std::erase(left_[1], pair.second);
    }
  }

  const Sides& sides_;
  std::array<std::vector<uint32_t>, 2> left_;  // Ascending.
  std::vector<Pair> pairs_;
};

}  // namespace

std::vector<Pair> PairModels(const Sides& sides) {
  if (sides[0].outline.models.size() == 1 && sides[1].outline.models.size() == 1) return {{0, 0}};
  return ModelPairer(sides).Run();
}

}  // namespace opblame::trace::internal
