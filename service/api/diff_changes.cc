#include "service/api/diff_changes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "service/api/diff_causes.h"
#include "service/api/diff_kernels.h"
#include "service/report/views/diff_words.h"

namespace opblame::api {
namespace {

constexpr int kOtherExampleCount = 3;

struct Occurrence {
  const compare::Comparison* comparison;
  const trace::Change* change;
};

// A mean over ranks, to which several changes on the same ranks add up.
class Cost {
 public:
  void Add(const compare::Comparison& comparison, int side, uint32_t kernel) {
    const long double weight = std::max<size_t>(comparison.ranks.size(), 1);
    if (comparisons_.insert(&comparison).second) rank_count_ += weight;
    sums_[side] += weight * comparison.halves[side].step_ns[kernel];
  }

  void Add(const Occurrence& occurrence) {
    for (const int side : {0, 1}) {
      for (const uint32_t kernel : compare::KernelsOf(*occurrence.change, side))
        Add(*occurrence.comparison, side, kernel);
    }
  }

  int64_t ns(int side) const {
    return rank_count_ == 0 ? 0 : std::llround(sums_[side] / rank_count_);
  }

  std::vector<int32_t> Ranks() const {
    std::set<int32_t> ranks;
    for (const compare::Comparison* comparison : comparisons_)
      ranks.insert(comparison->ranks.begin(), comparison->ranks.end());
    return {ranks.begin(), ranks.end()};
  }

 private:
  std::set<const compare::Comparison*> comparisons_;
  std::array<long double, 2> sums_ = {};
  long double rank_count_ = 0;
};

// One change, on all the ranks that have it under the same names.
struct Finding {
  absl::InlinedVector<Occurrence, 1> occurrences;
  Cost cost;
  size_t group = 0;

  const trace::Change& change() const { return *occurrences[0].change; }
  const compare::Comparison& comparison() const { return *occurrences[0].comparison; }
};

struct Group {
  std::vector<size_t> findings;  // Costliest first.
  Cost cost;
};

// The side that a change is best shown by.
int MainSideOf(const trace::Change& change) { return change.after.empty() ? 0 : 1; }

bool IsInserted(const Occurrence& occurrence) {
  const int side = MainSideOf(*occurrence.change);
  const uint32_t kernel = compare::KernelsOf(*occurrence.change, side)[0];
  return occurrence.comparison->halves[side].outline->kernels[kernel].is_inserted();
}

// The keys of a change's kernels as one text: exactly and with their names, or as far as the same
// change in another layer has them too.
std::string Spelling(const Occurrence& occurrence, bool is_exact) {
  std::string spelling;
  for (const int side : {0, 1}) {
    const compare::Comparison::Half& half = occurrence.comparison->halves[side];
    std::vector<std::string> texts;
    for (const uint32_t i : compare::KernelsOf(*occurrence.change, side)) {
      const trace::Outline::Kernel& kernel = half.outline->kernels[i];
      std::vector<std::string> keys = {kernel.inserted_as, is_exact ? NameOfKernel(half, i) : ""};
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

v1::ChangeKind ToChangeKind(trace::ChangeKind kind) {
  constexpr v1::ChangeKind kKinds[] = {v1::CHANGE_KIND_SPLIT, v1::CHANGE_KIND_MERGED,
                                       v1::CHANGE_KIND_REGROUPED, v1::CHANGE_KIND_ADDED,
                                       v1::CHANGE_KIND_REMOVED};
  return kKinds[static_cast<size_t>(kind)];
}

class ChangeLister {
 public:
  ChangeLister(const v1::DiffRequest& request, v1::DiffResponse& response)
      : request_(request),
        response_(response),
        has_deltas_(response.before().has_times() && response.after().has_times()) {}

  void Run(std::span<const compare::Comparison> comparisons) {
    Collect(comparisons);
    if (request_.ignore_inserted()) {
      const auto is_inserted = [](const Finding& f) { return IsInserted(f.occurrences[0]); };
      response_.set_ignored_count(static_cast<int64_t>(std::erase_if(findings_, is_inserted)));
    }
    std::ranges::stable_sort(findings_, std::greater(),
                             [&](const Finding& finding) { return Weight(finding.cost); });
    FormGroups();
    AddTotals();
    const size_t top = request_.top();
    if (top > 0) groups_.resize(std::min(top, groups_.size()));
    for (const Group& group : groups_) AddGroup(group);
    for (size_t i = 0; i < findings_.size(); ++i) {
      const size_t group = findings_[i].group;
      const bool is_first = group < groups_.size() && groups_[group].findings[0] == i;
      if (is_first || top == 0) AddChange(findings_[i], is_first);
    }
  }

 private:
  int64_t DeltaOf(const Cost& cost) const { return has_deltas_ ? cost.ns(1) - cost.ns(0) : 0; }

  // Without a difference, as against a lock file, the time at stake decides.
  std::pair<int64_t, int64_t> Weight(const Cost& cost) const {
    return {DeltaOf(cost), std::max(cost.ns(0), cost.ns(1))};
  }

  void Collect(std::span<const compare::Comparison> comparisons) {
    absl::flat_hash_map<std::pair<std::string, size_t>, size_t> positions;
    for (const compare::Comparison& comparison : comparisons) {
      absl::flat_hash_map<std::string, size_t> repeats;
      for (const trace::Change& change : comparison.difference.changes) {
        const Occurrence occurrence = {&comparison, &change};
        size_t position = findings_.size();
        if (comparisons.size() > 1) {
          const std::string spelling = Spelling(occurrence, true);
          position = positions.try_emplace({spelling, repeats[spelling]++}, position).first->second;
        }
        if (position == findings_.size()) findings_.emplace_back();
        findings_[position].occurrences.push_back(occurrence);
        findings_[position].cost.Add(occurrence);
      }
    }
  }

  void FormGroups() {
    absl::flat_hash_map<std::string, size_t> positions;
    for (size_t i = 0; i < findings_.size(); ++i) {
      std::string spelling = Spelling(findings_[i].occurrences[0], false);
      const auto [found, is_new] = positions.try_emplace(std::move(spelling), groups_.size());
      if (is_new) groups_.emplace_back();
      Group& group = groups_[found->second];
      group.findings.push_back(i);
      for (const Occurrence& occurrence : findings_[i].occurrences) group.cost.Add(occurrence);
    }
    std::ranges::stable_sort(groups_, std::greater(),
                             [&](const Group& group) { return Weight(group.cost); });
    for (size_t i = 0; i < groups_.size(); ++i) {
      for (const size_t finding : groups_[i].findings) findings_[finding].group = i;
    }
  }

  void AddTotals() {
    std::map<v1::ChangeKind, v1::ChangeTotal> totals;
    Cost cost;
    for (const Finding& finding : findings_) {
      v1::ChangeTotal& total = totals[ToChangeKind(finding.change().kind)];
      total.set_change_count(total.change_count() + 1);
      if (IsInserted(finding.occurrences[0])) total.set_inserted_count(total.inserted_count() + 1);
      for (const Occurrence& occurrence : finding.occurrences) cost.Add(occurrence);
    }
    for (auto& [kind, total] : totals) {
      total.set_kind(kind);
      *response_.add_totals() = total;
    }
    response_.set_change_count(std::ssize(findings_));
    response_.set_group_count(std::ssize(groups_));
    response_.set_delta_ns(DeltaOf(cost));
  }

  void AddGroup(const Group& group) {
    v1::ChangeGroup& message = *response_.add_groups();
    message.set_change_count(std::ssize(group.findings));
    message.set_delta_ns(DeltaOf(group.cost));
    for (const int32_t rank : group.cost.Ranks()) message.add_ranks(rank);
    for (size_t i = 1; i < group.findings.size() && i <= kOtherExampleCount; ++i) {
      const Finding& finding = findings_[group.findings[i]];
      const int side = MainSideOf(finding.change());
      message.add_other_examples(NameOfKernel(finding.comparison().halves[side],
                                              compare::KernelsOf(finding.change(), side)[0]));
    }
  }

  static void AddKernels(const Finding& finding, v1::Change& message) {
    KernelDescriber describer(finding.comparison());
    for (const int side : {0, 1}) {
      const std::vector<uint32_t>& kernels = compare::KernelsOf(finding.change(), side);
      for (size_t i = 0; i < kernels.size(); ++i) {
        v1::DiffKernel& kernel =
            *(side == 0 ? message.add_before_kernels() : message.add_after_kernels());
        kernel = describer.Describe(side, kernels[i]);
        *(side == 0 ? message.add_before() : message.add_after()) = kernel.name();
        Cost cost;
        for (const auto& [comparison, change] : finding.occurrences) {
          const uint32_t position = compare::KernelsOf(*change, side)[i];
          cost.Add(*comparison, side, position);
          const Timing& timing = comparison->halves[side].timings[position];
          kernel.set_run_count(kernel.run_count() + timing.run_count);
          kernel.set_total_ns(kernel.total_ns() + timing.total_ns);
        }
        kernel.set_step_ns(cost.ns(side));
      }
    }
  }

  void AddChange(const Finding& finding, bool is_first_of_group) {
    v1::Change& message = *response_.add_changes();
    message.set_kind(ToChangeKind(finding.change().kind));
    message.set_inserted(IsInserted(finding.occurrences[0]));
    message.set_before_ns(finding.cost.ns(0));
    message.set_after_ns(finding.cost.ns(1));
    message.set_delta_ns(DeltaOf(finding.cost));
    message.set_group_index(static_cast<int32_t>(finding.group));
    for (const int32_t rank : finding.cost.Ranks()) message.add_ranks(rank);
    AddKernels(finding, message);
    const CauseFinder& causes =
        causes_.try_emplace(&finding.comparison(), finding.comparison()).first->second;
    if (auto cause = causes.Find(finding.change())) *message.mutable_cause() = *std::move(cause);
    message.set_sentence(views::Sentence(response_, message));
    if (!is_first_of_group) return;
    v1::ChangeGroup& group = *response_.mutable_groups(message.group_index());
    group.set_change_index(response_.changes_size() - 1);
    group.set_sentence(views::Sentence(response_, group));
  }

  const v1::DiffRequest& request_;
  v1::DiffResponse& response_;
  const bool has_deltas_;
  std::vector<Finding> findings_;
  std::vector<Group> groups_;
  std::map<const compare::Comparison*, CauseFinder> causes_;
};

}  // namespace

void AddChanges(std::span<const compare::Comparison> comparisons, const v1::DiffRequest& request,
                v1::DiffResponse& response) {
  ChangeLister(request, response).Run(comparisons);
}

}  // namespace opblame::api
