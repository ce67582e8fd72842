#include "trace/findings.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

namespace opblame::trace {
namespace {

// The keys of a change's kernels as one text: exactly and with their names, or as far as the same
// change in another layer has them too.
std::string Spelling(const Occurrence& occurrence, bool is_exact) {
  std::string spelling;
  for (const int side : {0, 1}) {
    const Comparison::Half& half = occurrence.comparison->halves[side];
    std::vector<std::string> texts;
    for (const uint32_t i : KernelsOf(*occurrence.change, side)) {
      const Outline::Kernel& kernel = half.outline->kernels[i];
      std::vector<std::string> keys = {kernel.inserted_as, is_exact ? half.NameOf(i) : ""};
      for (const uint32_t op : kernel.operators) {
        keys.emplace_back(half.outline->operators[op].key);
      }
      if (!is_exact) {
        for (std::string& key : keys) std::erase_if(key, absl::ascii_isdigit);
        std::ranges::sort(keys);
      }
      texts.push_back(absl::StrJoin(keys, "\1"));
    }
    if (!is_exact) std::ranges::sort(texts);
    spelling += absl::StrJoin(texts, "\2") + '\3';
  }
  return spelling;
}

std::vector<Finding> Collect(std::span<const Comparison> comparisons) {
  std::vector<Finding> findings;
  absl::flat_hash_map<std::pair<std::string, size_t>, size_t> positions;
  for (const Comparison& comparison : comparisons) {
    absl::flat_hash_map<std::string, size_t> repeats;
    for (const Change& change : comparison.difference.changes) {
      const Occurrence occurrence = {&comparison, &change};
      size_t position = findings.size();
      if (comparisons.size() > 1) {
        const std::string spelling = Spelling(occurrence, true);
        position = positions.try_emplace({spelling, repeats[spelling]++}, position).first->second;
      }
      if (position == findings.size()) findings.emplace_back();
      findings[position].occurrences.push_back(occurrence);
      findings[position].cost.Add(occurrence);
    }
  }
  return findings;
}

// Without a difference, as against a lock file, the time at stake decides.
template <typename Item>
void SortByCost(std::vector<Item>& items) {
  std::ranges::stable_sort(items, std::greater(), [](const Item& item) {
    return std::pair(item.cost.delta_ns(), std::max(item.cost.ns(0), item.cost.ns(1)));
  });
}

std::vector<FindingGroup> FormGroups(std::vector<Finding>& findings) {
  std::vector<FindingGroup> groups;
  absl::flat_hash_map<std::string, size_t> positions;
  for (size_t i = 0; i < findings.size(); ++i) {
    const auto [found, is_new] =
        positions.try_emplace(Spelling(findings[i].occurrences[0], false), groups.size());
    if (is_new) groups.emplace_back();
    FindingGroup& group = groups[found->second];
    group.findings.push_back(i);
    for (const Occurrence& occurrence : findings[i].occurrences) group.cost.Add(occurrence);
  }
  SortByCost(groups);
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const size_t finding : groups[i].findings) findings[finding].group = i;
  }
  return groups;
}

}  // namespace

void StepCost::Add(const Comparison& comparison, int side, uint32_t kernel) {
  const long double weight = std::max<size_t>(comparison.ranks.size(), 1);
  if (comparisons_.insert(&comparison).second) {
    rank_count_ += weight;
    has_both_times_ =
        comparison.halves[0].side->has_times() && comparison.halves[1].side->has_times();
  }
  sums_[side] += weight * comparison.halves[side].step_ns[kernel];
}

void StepCost::Add(const Occurrence& occurrence) {
  for (const int side : {0, 1}) {
    for (const uint32_t kernel : KernelsOf(*occurrence.change, side))
      Add(*occurrence.comparison, side, kernel);
  }
}

int64_t StepCost::ns(int side) const {
  return rank_count_ == 0 ? 0 : std::llround(sums_[side] / rank_count_);
}

std::vector<int32_t> StepCost::Ranks() const {
  std::set<int32_t> ranks;
  for (const Comparison* comparison : comparisons_)
    ranks.insert(comparison->ranks.begin(), comparison->ranks.end());
  return {ranks.begin(), ranks.end()};
}

bool Finding::is_inserted() const {
  const int side = main_side();
  return comparison().halves[side].outline->kernels[KernelsOf(change(), side)[0]].is_inserted();
}

Finding::KernelCost Finding::CostOf(int side, size_t position) const {
  Durations time;
  StepCost own;
  for (const Occurrence& occurrence : occurrences) {
    const uint32_t kernel = KernelsOf(*occurrence.change, side)[position];
    own.Add(*occurrence.comparison, side, kernel);
    time.Merge(occurrence.comparison->halves[side].times[kernel]);
  }
  return {time, own.ns(side)};
}

Findings ListFindings(std::span<const Comparison> comparisons, bool ignore_inserted) {
  Findings result = {Collect(comparisons)};
  if (ignore_inserted)
    result.ignored_count =
        static_cast<int64_t>(std::erase_if(result.findings, std::mem_fn(&Finding::is_inserted)));
  SortByCost(result.findings);
  result.groups = FormGroups(result.findings);
  for (const Finding& finding : result.findings) {
    for (const Occurrence& occurrence : finding.occurrences) result.cost.Add(occurrence);
  }
  return result;
}

}  // namespace opblame::trace
