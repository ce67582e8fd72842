#include "service/compare/comparison.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace opblame::compare {
namespace {

using LayoutPair = std::array<size_t, 2>;

struct Ranks {
  std::array<std::set<int32_t>, 2> timed;
  std::set<int32_t> named;
};

class RankPairer {
 public:
  explicit RankPairer(const Sides& sides) : sides_(sides) {}

  std::map<LayoutPair, Ranks> Run() && {
    for (const int side : {0, 1}) {
      if (LayoutAt(side, 0).ranks.empty()) return WithEveryRank(1 - side);
    }
    std::map<int32_t, size_t> earlier;
    for (size_t i = 0; i < sides_[0].layouts.size(); ++i) {
      for (const int32_t rank : LayoutAt(0, i).ranks) earlier[rank] = i;
    }
    std::vector<std::pair<size_t, int32_t>> new_ranks;
    for (size_t i = 0; i < sides_[1].layouts.size(); ++i) {
      for (const int32_t rank : LayoutAt(1, i).ranks) {
        if (const auto found = earlier.find(rank); found != earlier.end()) {
          Ranks& ranks = Add({found->second, i});
          for (std::set<int32_t>& timed : ranks.timed) timed.insert(rank);
          ranks.named.insert(rank);
        } else {
          new_ranks.emplace_back(i, rank);
        }
      }
    }
    for (const auto& [i, rank] : new_ranks) AddOneSided(1, i, {rank});
    for (size_t i = 0; i < sides_[0].layouts.size(); ++i) {
      if (!partners_[0].contains(LayoutAt(0, i).shape)) AddOneSided(0, i, LayoutAt(0, i).ranks);
    }
    return std::move(pairs_);
  }

 private:
  const Layout& LayoutAt(int side, size_t i) const { return sides_[side].layouts[i]; }

  Ranks& Add(LayoutPair pair) {
    for (const int side : {0, 1})
      partners_[side].try_emplace(LayoutAt(side, pair[side]).shape, pair[1 - side]);
    return pairs_[pair];
  }

  std::map<LayoutPair, Ranks> WithEveryRank(int side) {
    for (size_t i = 0; i < sides_[side].layouts.size(); ++i)
      AddOneSided(side, i, LayoutAt(side, i).ranks);
    return std::move(pairs_);
  }

  size_t PartnerOf(int side, size_t i) const {
    const Layout& layout = LayoutAt(side, i);
    if (const auto found = partners_[side].find(layout.shape); found != partners_[side].end())
      return found->second;
    for (const Layout& other : sides_[1 - side].layouts) {
      if (Compare(layout.outline, other.outline) == 0) return other.shape;
    }
    return 0;
  }

  void AddOneSided(int side, size_t i, const std::vector<int32_t>& numbers) {
    const size_t partner = PartnerOf(side, i);
    Ranks& ranks = Add(side == 0 ? LayoutPair{i, partner} : LayoutPair{partner, i});
    ranks.timed[side].insert(numbers.begin(), numbers.end());
    ranks.named.insert(numbers.begin(), numbers.end());
    const std::vector<int32_t>& others = LayoutAt(1 - side, partner).ranks;
    if (ranks.timed[1 - side].empty()) ranks.timed[1 - side].insert(others.begin(), others.end());
  }

  const Sides& sides_;
  std::map<LayoutPair, Ranks> pairs_;
  std::array<std::map<size_t, size_t>, 2> partners_;  // A layout of the other side, by shape.
};

std::vector<Timing> TimingsOf(const Comparison::Half& half) {
  const std::vector<trace::Outline::Kernel>& kernels = half.outline->kernels;
  std::vector<Timing> timings(kernels.size());
  if (!half.side->has_times()) return timings;
  std::vector<uint32_t> positions(half.side->run->graph.node_count(), trace::kNoPartner);
  for (uint32_t i = 0; i < kernels.size(); ++i) positions[kernels[i].node] = i;
  for (const int32_t rank : half.ranks) {
    const auto found = half.side->stats_by_rank.find(rank);
    if (found == half.side->stats_by_rank.end()) continue;
    for (const KernelStats* stats : found->second) {
      if (positions[stats->kernel] != trace::kNoPartner)
        timings[positions[stats->kernel]].Add(stats->timing);
    }
  }
  return timings;
}

// How often an unchanged kernel ran before and after.
using RunCounts = std::array<int64_t, 2>;

// Profiles do not mark steps, so most kernels are taken to run once in each. If a tenth of them
// ran a whole number of times less often, the others are in a loop. Both sides decide together, so
// that a step is the same thing on each.
RunCounts StepsOf(const absl::flat_hash_map<RunCounts, int64_t>& tally) {
  const std::map<RunCounts, int64_t> sorted(tally.begin(), tally.end());
  const RunCounts usual =
      std::ranges::max_element(sorted, {}, [](const auto& entry) { return entry.second; })->first;
  int64_t total = 0;
  for (const auto& [counts, kernel_count] : sorted) total += kernel_count;
  for (const auto& [counts, kernel_count] : sorted) {
    // One run is more likely that of a warm-up than the only step.
    const int64_t least = counts == RunCounts{1, 1} ? (total + 2) / 3 : (total + 9) / 10;
    if (kernel_count >= least && usual[0] % counts[0] == 0 && usual[1] % counts[1] == 0 &&
        usual[0] / counts[0] == usual[1] / counts[1])
      return counts;
  }
  return usual;
}

void FindStepTimes(Comparison& comparison, int side) {
  Comparison::Half& half = comparison.halves[side];
  std::vector<RunCounts> joint(half.timings.size());
  for (const auto& [a, b] : comparison.difference.unchanged) {
    joint[side == 0 ? a : b] = {comparison.halves[0].timings[a].run_count,
                                comparison.halves[1].timings[b].run_count};
  }
  half.step_ns.resize(half.timings.size());
  for (const trace::Outline::Model& model : half.outline->models) {
    absl::flat_hash_map<RunCounts, int64_t> both, own;
    for (uint32_t i = model.kernels.begin; i < model.kernels.end; ++i) {
      const int64_t count = half.timings[i].run_count;
      if (joint[i][0] > 0 && joint[i][1] > 0) ++both[joint[i]];
      if (count > 0 && both.empty()) ++own[{count, count}];
    }
    if (both.empty() && own.empty()) continue;
    const int64_t steps = StepsOf(both.empty() ? own : both)[side];
    for (uint32_t i = model.kernels.begin; i < model.kernels.end; ++i)
      half.step_ns[i] = (half.timings[i].total_ns + steps / 2) / steps;
  }
}

}  // namespace

std::vector<Comparison> CompareRanks(const Sides& sides) {
  std::vector<Comparison> comparisons;
  for (const auto& [layouts, ranks] : RankPairer(sides).Run()) {
    Comparison& comparison = comparisons.emplace_back();
    comparison.ranks.assign(ranks.named.begin(), ranks.named.end());
    for (const int side : {0, 1}) {
      Comparison::Half& half = comparison.halves[side];
      half.side = &sides[side];
      half.outline = &sides[side].layouts[layouts[side]].outline;
      half.ranks.assign(ranks.timed[side].begin(), ranks.timed[side].end());
      half.timings = TimingsOf(half);
    }
    comparison.difference =
        trace::Diff(*comparison.halves[0].outline, *comparison.halves[1].outline);
    for (const int side : {0, 1}) {
      FindStepTimes(comparison, side);
      const auto node_of = [&](uint32_t i) {
        return comparison.halves[side].outline->kernels[i].node;
      };
      for (trace::Change& change : comparison.difference.changes)
        std::ranges::sort(side == 0 ? change.before : change.after, {}, node_of);
    }
  }
  return comparisons;
}

}  // namespace opblame::compare
