#include "service/api/spread.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace opblame::api {
namespace {

using trace::NodeId;

// How far behind the typical rank a straggler is.
constexpr double kStragglerMargin = 0.05;

struct RankTime {
  int64_t ns = 0;
  int32_t rank = 0;
};

// Of an even count, the lower of the middle two: so of two ranks, the slower one lags.
template <typename Item, typename Key>
Item MedianOf(std::span<Item> items, Key key) {
  const auto middle = items.begin() + (items.size() - 1) / 2;
  std::ranges::nth_element(items, middle, {}, key);
  return *middle;
}

v1::Spread SpreadOf(std::span<RankTime> times) {
  const auto fastest =
      std::ranges::min(times, {}, [](RankTime at) { return std::pair(at.ns, at.rank); });
  const auto slowest =
      std::ranges::min(times, {}, [](RankTime at) { return std::pair(-at.ns, at.rank); });
  v1::Spread spread;
  spread.set_rank_count(static_cast<int32_t>(times.size()));
  spread.set_min_ns(fastest.ns);
  spread.set_median_ns(MedianOf(times, &RankTime::ns).ns);
  spread.set_max_ns(slowest.ns);
  spread.set_fastest_rank(fastest.rank);
  spread.set_slowest_rank(slowest.rank);
  return spread;
}

// A rank beside the medians of the kernels that it ran, so that the stages of a pipeline compare.
struct Lag {
  int64_t total_ns = 0;
  int64_t expected_ns = 0;
  NodeId worst_kernel = 0;
  int64_t worst_excess_ns = 0;

  double Ratio() const {
    return static_cast<double>(total_ns) / static_cast<double>(std::max<int64_t>(expected_ns, 1));
  }
};

class Spreads {
 public:
  Spreads(const Run& run, const Selection& selection, std::span<const NodeId> kernels)
      : run_(run), selection_(selection), is_wanted_(run.graph.node_count()) {
    for (const NodeId id : kernels) is_wanted_[id] = true;
    starts_.resize(run.graph.node_count() + 1);
    ForEachTime([&](const KernelStats& stats) { ++starts_[stats.kernel]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    times_.resize(starts_.back());
    ForEachTime([&](const KernelStats& stats) {
      times_[--starts_[stats.kernel]] = {stats.timing.total_ns, stats.rank};
    });
  }

  // Empty if it never ran.
  std::span<RankTime> TimesOf(NodeId kernel) {
    return std::span(times_).subspan(starts_[kernel], starts_[kernel + 1] - starts_[kernel]);
  }

  std::map<int32_t, Lag> Lags() {
    std::vector<int64_t> medians(run_.graph.node_count());
    for (NodeId id = 0; id < medians.size(); ++id) {
      if (!TimesOf(id).empty()) medians[id] = MedianOf(TimesOf(id), &RankTime::ns).ns;
    }
    std::map<int32_t, Lag> lags;
    auto at = lags.end();
    ForEachTime([&](const KernelStats& stats) {
      if (at == lags.end() || at->first != stats.rank) at = lags.try_emplace(stats.rank).first;
      Lag& lag = at->second;
      const int64_t excess = stats.timing.total_ns - medians[stats.kernel];
      lag.total_ns += stats.timing.total_ns;
      lag.expected_ns += medians[stats.kernel];
      if (excess > lag.worst_excess_ns || (excess > 0 && excess == lag.worst_excess_ns &&
                                           selection_.Precedes(stats.kernel, lag.worst_kernel))) {
        lag.worst_excess_ns = excess;
        lag.worst_kernel = stats.kernel;
      }
    });
    return lags;
  }

 private:
  template <typename Visit>
  void ForEachTime(const Visit& visit) const {
    for (const KernelStats& stats : run_.stats) {
      if (is_wanted_[stats.kernel] && selection_.HasRank(stats.rank)) visit(stats);
    }
  }

  const Run& run_;
  const Selection& selection_;
  std::vector<bool> is_wanted_;
  std::vector<RankTime> times_;  // By kernel.
  std::vector<size_t> starts_;   // Of each node's times.
};

void AddStragglers(const Run& run, const std::map<int32_t, Lag>& lags,
                   v1::ListKernelsResponse& response) {
  std::vector<double> ratios;
  ratios.reserve(lags.size());
  for (const auto& [rank, lag] : lags) ratios.push_back(lag.Ratio());
  // Noise is skewed, and puts every rank a little above the sum of medians.
  const double typical = std::max(MedianOf(std::span(ratios), std::identity()), 1.0);
  for (const auto& [number, lag] : lags) {
    if (lag.Ratio() <= typical * (1 + kStragglerMargin) || lag.worst_excess_ns == 0) continue;
    v1::Straggler& straggler = *response.add_stragglers();
    straggler.set_rank(number);
    const auto rank = std::ranges::lower_bound(run.ranks, number, {}, &Rank::number);
    if (rank != run.ranks.end() && rank->number == number) straggler.set_host(rank->host);
    straggler.set_total_ns(lag.total_ns);
    straggler.set_excess_ns(lag.total_ns - lag.expected_ns);
    straggler.set_kernel(std::string(run.graph.node(lag.worst_kernel).text));
    straggler.set_kernel_excess_ns(lag.worst_excess_ns);
  }
  std::stable_sort(response.mutable_stragglers()->begin(), response.mutable_stragglers()->end(),
                   [](const auto& a, const auto& b) { return a.excess_ns() > b.excess_ns(); });
}

}  // namespace

void AddSpread(const Run& run, const Selection& selection, std::span<const NodeId> kernels,
               v1::ListKernelsResponse& response) {
  if (response.input().rank_count() < 2) return;
  Spreads spreads(run, selection, kernels);
  for (v1::Kernel& kernel : *response.mutable_kernels()) {
    const std::span<RankTime> times = spreads.TimesOf(kernel.node_id());
    if (!times.empty()) *kernel.mutable_spread() = SpreadOf(times);
  }
  const std::map<int32_t, Lag> lags = spreads.Lags();
  if (lags.empty()) return;
  std::vector<RankTime> totals;
  totals.reserve(lags.size());
  for (const auto& [rank, lag] : lags) totals.push_back({lag.total_ns, rank});
  *response.mutable_spread() = SpreadOf(totals);
  AddStragglers(run, lags, response);
}

}  // namespace opblame::api
