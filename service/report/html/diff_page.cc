// web/diff_model.js reads what is written here.
#include "service/report/html/diff_page.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>

#include "service/report/html/assets.h"
#include "service/report/html/json.h"
#include "service/report/html/page.h"
#include "service/report/views/common.h"
#include "service/report/views/diff_costs.h"
#include "service/report/views/kernel_names.h"

namespace opblame::html {
namespace {

// "CHANGE_KIND_SPLIT" is "split".
std::string LastWord(const std::string& name) {
  return absl::AsciiStrToLower(name.substr(name.rfind('_') + 1));
}

void WriteSide(const v1::DiffSide& side, Json& json) {
  json.Open('{').Field("label", side.label()).Field("isLock", side.is_lock());
  json.Field("hasTimes", side.has_times()).Field("kernelCount", side.kernel_count());
  json.Field("wallNs", side.step().wall_ns()).Key("parts").List(views::PartsOf(side.step()));
  json.Key("input");
  WriteInput(side.input(), json);
  json.Close('}');
}

void WriteOperator(const v1::DiffOperator& op, Json& json) {
  json.Row(op.index(), op.name(), op.op_type(), op.source().file(), op.source().line(), op.code(),
           op.module(), op.in_both_runs());
}

void WriteKernel(const v1::DiffKernel& kernel, Json& json) {
  json.Open('{').Field("name", kernel.name()).Field("ns", kernel.step_ns());
  json.Field("shortName", views::ShortKernelName(kernel.name()));
  json.Field("role", kernel.role() == v1::KERNEL_ROLE_UNSPECIFIED
                         ? "unknown"
                         : LastWord(v1::KernelRole_Name(kernel.role())));
  json.Key("members").List(kernel.members());
  json.Each("operators", kernel.operators(), WriteOperator);
  json.Close('}');
}

void WriteChange(const v1::Change& change, Json& json) {
  json.Open('{').Field("kind", LastWord(v1::ChangeKind_Name(change.kind())));
  json.Field("sentence", change.sentence()).Field("group", change.group_index());
  json.Field("beforeNs", change.before_ns()).Field("afterNs", change.after_ns());
  json.Field("isInserted", change.inserted());
  json.Each("before", change.before_kernels(), WriteKernel);
  json.Each("after", change.after_kernels(), WriteKernel);
  if (change.has_cause()) {
    const v1::ChangeCause& cause = change.cause();
    json.Key("cause").Open('{').Field("kind", cause.kind()).Field("detail", cause.detail());
    json.Field("file", cause.source().file()).Field("line", cause.source().line());
    json.Field("isInferred", cause.inferred()).Close('}');
  }
  json.Close('}');
}

void WriteGroup(const v1::ChangeGroup& group, Json& json) {
  json.Open('{').Field("sentence", group.sentence()).Field("changeCount", group.change_count());
  json.Field("deltaNs", group.delta_ns()).Close('}');
}

void WriteTiming(const v1::TimingChange& timing, Json& json) {
  json.Open('{').Field("isTooSlow", timing.too_slow());
  json.Field("beforeNs", timing.before_mean_ns()).Field("afterNs", timing.after_mean_ns());
  WriteKernel(timing.before(), json.Key("before"));
  WriteKernel(timing.after(), json.Key("after"));
  json.Close('}');
}

// The notable ones come first.
std::vector<const v1::CostChange*> AllCosts(const v1::DiffResponse& response) {
  std::vector<const v1::CostChange*> costs = views::NotableCosts(response);
  const auto add = [&](const v1::CostChange& cost) {
    if (!cost.notable() && (cost.before_ns() > 0 || cost.after_ns() > 0)) costs.push_back(&cost);
  };
  std::ranges::for_each(response.costs(), add);
  add(response.unattributed());
  return costs;
}

void WriteCost(const v1::CostChange* cost, Json& json) {
  json.Row(cost->origin(), cost->before_origin(), LastWord(v1::Activity_Name(cost->activity())),
           cost->before_ns(), cost->after_ns(), cost->notable(), cost->too_slow(), cost->cause(),
           cost->source().file(), cost->source().line(), cost->code(), cost->module());
}

}  // namespace

std::string DiffPage(const v1::DiffResponse& response) {
  Json json;
  json.Open('{').Field("changeCount", response.change_count());
  json.Field("unchangedCount", response.unchanged_count());
  json.Field("timingCount", response.timing_change_count());
  json.Field("tooSlowCount", response.too_slow_count() + response.too_slow_cost_count());
  json.Field("isSignificanceKnown", response.is_significance_known());
  json.Field("isCut", response.changes_size() < response.change_count() ||
                          response.timing_changes_size() < response.timing_change_count() ||
                          response.costs_size() < response.cost_count());
  json.Field("by", views::NounOf(response.by())).Field("fusionHeadline", views::Headline(response));
  if (views::IsTimed(response)) json.Field("stepHeadline", views::StepHeadline(response));
  json.Key("remarks").List(views::Remarks(response));
  json.Each("costs", AllCosts(response), WriteCost);
  WriteSide(response.before(), json.Key("before"));
  WriteSide(response.after(), json.Key("after"));
  WriteProblems(response.problems(), json.Key("problems"));
  json.Each("groups", response.groups(), WriteGroup);
  json.Each("changes", response.changes(), WriteChange);
  json.Each("timings", response.timing_changes(), WriteTiming);
  return Page({kDiffBody, kDiffStyle, kDiffScript}, json.Close('}'));
}

}  // namespace opblame::html
