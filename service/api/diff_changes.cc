#include "service/api/diff_changes.h"

#include <algorithm>
#include <map>
#include <string>

#include "service/api/diff_kernels.h"
#include "service/api/messages.h"
#include "service/report/views/diff_words.h"
#include "trace/causes.h"
#include "trace/findings.h"

namespace opblame::api {
namespace {

constexpr int kOtherExampleCount = 3;

using trace::Finding;

v1::ChangeKind ToChangeKind(trace::ChangeKind kind) {
  constexpr v1::ChangeKind kKinds[] = {v1::CHANGE_KIND_SPLIT, v1::CHANGE_KIND_MERGED,
                                       v1::CHANGE_KIND_REGROUPED, v1::CHANGE_KIND_ADDED,
                                       v1::CHANGE_KIND_REMOVED};
  return kKinds[static_cast<size_t>(kind)];
}

v1::ChangeCause DescribeCause(const trace::Cause& cause) {
  v1::ChangeCause message;
  message.set_kind(std::string(cause.kind));
  *message.mutable_source() = SourceOf({.file = cause.file, .line = cause.line});
  message.set_detail(std::string(cause.detail));
  message.set_inferred(cause.is_inferred);
  return message;
}

class ChangeLister {
 public:
  ChangeLister(const trace::Findings& findings, v1::DiffResponse& response)
      : findings_(findings), response_(response) {}

  void Run(size_t top) {
    AddTotals();
    const size_t group_count =
        top > 0 ? std::min(top, findings_.groups.size()) : findings_.groups.size();
    for (size_t i = 0; i < group_count; ++i) AddGroup(findings_.groups[i]);
    for (size_t i = 0; i < findings_.findings.size(); ++i) {
      const Finding& finding = findings_.findings[i];
      const bool is_first =
          finding.group < group_count && findings_.groups[finding.group].findings[0] == i;
      if (is_first || top == 0) AddChange(finding, is_first);
    }
  }

 private:
  void AddTotals() {
    std::map<v1::ChangeKind, v1::ChangeTotal> totals;
    for (const Finding& finding : findings_.findings) {
      v1::ChangeTotal& total = totals[ToChangeKind(finding.change().kind)];
      total.set_change_count(total.change_count() + 1);
      if (finding.is_inserted()) total.set_inserted_count(total.inserted_count() + 1);
    }
    for (auto& [kind, total] : totals) {
      total.set_kind(kind);
      *response_.add_totals() = total;
    }
    response_.set_change_count(std::ssize(findings_.findings));
    response_.set_group_count(std::ssize(findings_.groups));
    response_.set_delta_ns(findings_.cost.delta_ns());
    response_.set_ignored_count(findings_.ignored_count);
  }

  void AddGroup(const trace::FindingGroup& group) {
    v1::ChangeGroup& message = *response_.add_groups();
    message.set_change_count(std::ssize(group.findings));
    message.set_delta_ns(group.cost.delta_ns());
    for (const int32_t rank : group.cost.Ranks()) message.add_ranks(rank);
    for (size_t i = 1; i < group.findings.size() && i <= kOtherExampleCount; ++i) {
      const Finding& finding = findings_.findings[group.findings[i]];
      const int side = finding.main_side();
      message.add_other_examples(
          finding.comparison().halves[side].NameOf(trace::KernelsOf(finding.change(), side)[0]));
    }
  }

  static void AddKernels(const Finding& finding, v1::Change& message) {
    KernelDescriber describer(finding.comparison());
    for (const int side : {0, 1}) {
      const std::vector<uint32_t>& kernels = trace::KernelsOf(finding.change(), side);
      for (size_t i = 0; i < kernels.size(); ++i) {
        v1::DiffKernel& kernel =
            *(side == 0 ? message.add_before_kernels() : message.add_after_kernels());
        kernel = describer.Describe(side, kernels[i]);
        *(side == 0 ? message.add_before() : message.add_after()) = kernel.name();
        const auto [time, step_ns] = finding.CostOf(side, i);
        kernel.set_run_count(time.count);
        kernel.set_total_ns(time.total_ns);
        kernel.set_step_ns(step_ns);
      }
    }
  }

  void AddChange(const Finding& finding, bool is_first_of_group) {
    v1::Change& message = *response_.add_changes();
    message.set_kind(ToChangeKind(finding.change().kind));
    message.set_inserted(finding.is_inserted());
    message.set_before_ns(finding.cost.ns(0));
    message.set_after_ns(finding.cost.ns(1));
    message.set_delta_ns(finding.cost.delta_ns());
    message.set_group_index(static_cast<int32_t>(finding.group));
    for (const int32_t rank : finding.cost.Ranks()) message.add_ranks(rank);
    AddKernels(finding, message);
    const trace::CauseFinder& causes =
        causes_.try_emplace(&finding.comparison(), finding.comparison()).first->second;
    if (const auto cause = causes.Find(finding.change()))
      *message.mutable_cause() = DescribeCause(*cause);
    message.set_sentence(views::Sentence(response_, message));
    if (!is_first_of_group) return;
    v1::ChangeGroup& group = *response_.mutable_groups(message.group_index());
    group.set_change_index(response_.changes_size() - 1);
    group.set_sentence(views::Sentence(response_, group));
  }

  const trace::Findings& findings_;
  v1::DiffResponse& response_;
  std::map<const trace::Comparison*, trace::CauseFinder> causes_;
};

}  // namespace

void AddChanges(std::span<const trace::Comparison> comparisons, const v1::DiffRequest& request,
                v1::DiffResponse& response) {
  ChangeLister(ListFindings(comparisons, request.ignore_inserted()), response).Run(request.top());
}

}  // namespace opblame::api
