#include "trace/spread.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace opblame::trace {
namespace {

using RankTime = Spreads::RankTime;

// How far behind the typical rank a straggler is.
constexpr double kStragglerMargin = 0.05;

// Of an even count, the lower of the middle two: so of two ranks, the slower one lags.
template <typename Item, typename Key>
Item MedianOf(std::span<Item> items, Key key) {
  const auto middle = items.begin() + (items.size() - 1) / 2;
  std::ranges::nth_element(items, middle, {}, key);
  return *middle;
}

std::optional<Spread> SpreadOf(std::span<RankTime> times) {
  if (times.empty()) return std::nullopt;
  const auto fastest =
      std::ranges::min(times, {}, [](RankTime at) { return std::pair(at.ns, at.rank); });
  const auto slowest =
      std::ranges::min(times, {}, [](RankTime at) { return std::pair(-at.ns, at.rank); });
  return Spread{static_cast<int32_t>(times.size()),
                fastest.ns,
                MedianOf(times, &RankTime::ns).ns,
                slowest.ns,
                fastest.rank,
                slowest.rank};
}

double RatioOf(const Lag& lag) {
  return static_cast<double>(lag.total_ns) /
         static_cast<double>(std::max<int64_t>(lag.expected_ns, 1));
}

}  // namespace

// Calls `visit(rank, kernel, ns)` once for each kernel that a rank ran.
template <typename Visit>
void Spreads::ForEachTime(const Visit& visit) const {
  for (const Rank* rank : selection_.ranks()) {
    NodeId kernel = kNoNode;
    int64_t ns = 0;
    for (const Sample& sample : rank->samples) {
      if (sample.kernel == kNoNode || !is_wanted_[sample.kernel] || !selection_.Keeps(sample))
        continue;
      if (kernel != kNoNode && kernel != sample.kernel) visit(*rank, kernel, std::exchange(ns, 0));
      kernel = sample.kernel;
      ns += sample.time.total_ns;
    }
    if (kernel != kNoNode) visit(*rank, kernel, ns);
  }
}

Spreads::Spreads(const Selection& selection, std::span<const NodeId> kernels)
    : selection_(selection),
      is_wanted_(selection.graph().node_count()),
      starts_(is_wanted_.size() + 1) {
  for (const NodeId id : kernels) is_wanted_[id] = true;
  ForEachTime([&](const Rank&, NodeId kernel, int64_t) { ++starts_[kernel]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  times_.resize(starts_.back());
  ForEachTime([&](const Rank& rank, NodeId kernel, int64_t ns) {
    times_[--starts_[kernel]] = {ns, rank.number};
  });
  FindLags();
}

std::span<RankTime> Spreads::TimesOf(NodeId kernel) {
  return std::span(times_).subspan(starts_[kernel], starts_[kernel + 1] - starts_[kernel]);
}

void Spreads::FindLags() {
  std::vector<int64_t> medians(is_wanted_.size());
  for (NodeId id = 0; id < medians.size(); ++id) {
    if (!TimesOf(id).empty()) medians[id] = MedianOf(TimesOf(id), &RankTime::ns).ns;
  }
  ForEachTime([&](const Rank& rank, NodeId kernel, int64_t ns) {
    if (lags_.empty() || lags_.back().rank != &rank) lags_.push_back({&rank});
    Lag& lag = lags_.back();
    const int64_t excess = ns - medians[kernel];
    lag.total_ns += ns;
    lag.expected_ns += medians[kernel];
    if (excess > lag.worst_excess_ns || (excess > 0 && excess == lag.worst_excess_ns &&
                                         selection_.Precedes(kernel, lag.worst_kernel))) {
      lag.worst_excess_ns = excess;
      lag.worst_kernel = kernel;
    }
  });
}

std::optional<Spread> Spreads::Of(NodeId kernel) { return SpreadOf(TimesOf(kernel)); }

std::optional<Spread> Spreads::OfAll() const {
  std::vector<RankTime> totals;
  totals.reserve(lags_.size());
  for (const Lag& lag : lags_) totals.push_back({lag.total_ns, lag.rank->number});
  return SpreadOf(totals);
}

std::vector<Lag> Spreads::Stragglers() const {
  // Time in a collective is mostly waiting, so there the ranks that take longest are the quick
  // ones.
  if (lags_.empty() || selection_.filter().activity != Activity::kCompute) return {};
  std::vector<double> ratios(lags_.size());
  std::ranges::transform(lags_, ratios.begin(), RatioOf);
  // Noise is skewed, and puts every rank a little above the sum of medians.
  const double typical = std::max(MedianOf(std::span(ratios), std::identity()), 1.0);
  std::vector<Lag> stragglers = lags_;
  std::erase_if(stragglers, [&](const Lag& lag) {
    return RatioOf(lag) <= typical * (1 + kStragglerMargin) || lag.worst_excess_ns == 0;
  });
  std::ranges::stable_sort(stragglers, std::greater(),
                           [](const Lag& lag) { return lag.total_ns - lag.expected_ns; });
  return stragglers;
}

}  // namespace opblame::trace
