#include "service/api/summary.h"

#include <algorithm>

#include "service/api/analysis.h"
#include "service/api/blame_entries.h"
#include "service/api/messages.h"
#include "service/api/render.h"
#include "service/api/selection.h"
#include "service/report/views/advice.h"
#include "service/report/views/summary.h"
#include "trace/advice.h"

namespace opblame::api {
namespace {

constexpr int kUsualEntryCount = 8;
constexpr int kMaxEntryCount = 1000;

void AddRankTimes(const trace::Selection& selection, int64_t given_step_count,
                  v1::SummarizeResponse& response) {
  for (const trace::Rank* rank : selection.ranks()) {
    if (rank->samples.empty()) continue;
    const trace::WallTime wall = WallTimeOf(*rank);
    v1::RankTime& message = *response.add_ranks();
    message.set_rank(rank->number);
    message.set_wall_ns(wall.total_ns());
    message.set_compute_ns(wall.compute_ns);
    message.set_exposed_communication_ns(wall.exposed_communication_ns);
    message.set_exposed_copy_ns(wall.exposed_copy_ns);
    message.set_idle_ns(wall.idle_ns);
    message.set_step_count(trace::CountSteps({rank}, given_step_count).most);
    *message.mutable_step() = ToMessage(trace::StepTimeOf({rank}, given_step_count).whole);
  }
}

void AddStep(const trace::Summary& summary, v1::SummarizeResponse& response) {
  response.set_step_count(summary.steps.most);
  *response.mutable_step() = ToMessage(summary.step.whole);
  *response.mutable_phases() = ToMessage(summary.step.phases);
  response.set_has_wall_time(summary.step.has_wall_time && summary.steps.sum > 0);
  if (summary.step_ns.size() < 2) return;
  v1::StepSpread& spread = *response.mutable_step_spread();
  spread.set_min_ns(summary.step_ns.front());
  spread.set_median_ns(summary.step_ns[(summary.step_ns.size() - 1) / 2]);
  spread.set_max_ns(summary.step_ns.back());
}

int64_t InOneStep(int64_t amount, const trace::Summary& summary) {
  return PerStep(std::min(amount, trace::kMaxTotalNs), summary.steps);
}

void AddTopEntries(const trace::Graph& graph, const trace::Summary& summary, int top,
                   v1::SummarizeResponse& response) {
  const trace::BlameReport& report = summary.compute;
  const auto in_step = [&](int64_t amount) { return InOneStep(amount, summary); };
  for (const trace::BlameEntry* entry : CostliestFirst(report)) {
    if (response.entries_size() == top) break;
    v1::BlameEntry& message = *response.add_entries() = DescribeEntry(graph, report.by, *entry);
    message.set_estimated_ns(in_step(message.estimated_ns()));
    message.set_exclusive_ns(in_step(message.exclusive_ns()));
    message.set_shared_ns(in_step(message.shared_ns()));
    message.set_flops(in_step(message.flops()));
    message.set_matmul_flops(in_step(message.matmul_flops()));
    message.set_bytes(in_step(message.bytes()));
  }
  response.set_by(ToMessage(report.by));
  response.set_entry_count(std::ssize(report.entries));
  response.set_kernel_ns(in_step(report.total_ns));
  response.set_unattributed_ns(in_step(report.unattributed_ns));
  response.set_flops(in_step(report.rates.flops()));
  response.set_matmul_flops(in_step(report.rates.matmul_flops()));
}

void AddOtherActivities(const trace::Summary& summary, v1::SummarizeResponse& response) {
  for (const trace::IdleTime& idle : summary.idle_times) {
    v1::IdleTime& message = *response.add_idle_times();
    message.set_cause(static_cast<v1::IdleCause>(idle.cause));
    message.set_step_ns(InOneStep(idle.ns, summary));
    message.set_origin(idle.origin);
    message.set_origin_ns(InOneStep(idle.origin_ns, summary));
  }
  for (const trace::Collective& collective : summary.collectives) {
    v1::Collective& message = *response.add_collectives();
    const int64_t ns = collective.time.total_ns;
    message.set_kind(std::string(collective.kind));
    message.set_count(static_cast<double>(collective.time.count) /
                      static_cast<double>(summary.steps.sum));
    message.set_step_ns(InOneStep(ns, summary));
    if (ns == 0 || collective.measured_ns < ns - ns / 10) continue;
    message.set_bytes(InOneStep(collective.bytes, summary));
    message.set_bytes_rate(1e9 * static_cast<double>(collective.bytes) /
                           static_cast<double>(collective.measured_ns));
  }
}

v1::Finding DescribeAdvice(const trace::Advice& advice) {
  v1::Finding message;
  message.set_kind(static_cast<v1::FindingKind>(static_cast<int>(advice.kind) + 1));
  message.set_origin(advice.origin);
  message.set_cost_ns(advice.cost_ns);
  if (!advice.file.empty())
    *message.mutable_source() = SourceOf({.file = advice.file, .line = advice.line});
  message.set_cause(static_cast<v1::IdleCause>(advice.cause));
  message.set_work_ns(advice.work_ns);
  message.set_count(advice.count);
  message.set_detail(std::string(advice.detail));
  message.set_rank(advice.rank);
  message.set_peak_share(advice.peak_share);
  message.set_message(views::EvidenceOf(message));
  message.set_advice(std::string(views::AdviceFor(message)));
  return message;
}

}  // namespace

v1::SummarizeResponse DescribeSummary(const trace::Selection& selection,
                                      const trace::SummaryOptions& options, int top) {
  const trace::Run& run = selection.run();
  const trace::Summary summary = trace::Summarize(selection, options);

  v1::SummarizeResponse response;
  AddStep(summary, response);
  AddRankTimes(selection, options.given_step_count, response);
  AddTopEntries(run.graph, summary, top == 0 ? kUsualEntryCount : std::min(top, kMaxEntryCount),
                response);
  AddOtherActivities(summary, response);
  for (const trace::Straggler& straggler : summary.stragglers)
    *response.add_stragglers() = DescribeStraggler(run.graph, straggler);
  for (const trace::Advice& advice : AdviceOn(run, summary, options))
    *response.add_findings() = DescribeAdvice(advice);
  if (options.peaks != trace::Peaks()) *response.mutable_peaks() = ToMessage(options.peaks);
  *response.mutable_input() = DescribeInput(selection, options.given_step_count);
  return response;
}

absl::StatusOr<v1::SummarizeResponse> Summarize(const Context& context,
                                                const v1::SummarizeRequest& request) {
  if (request.top() < 0) return absl::InvalidArgumentError("`top` must not be negative");
  RETURN_IF_ERROR(CheckStepCount(request.step_count()));
  trace::SummaryOptions options = {.given_step_count = request.step_count()};
  ASSIGN_OR_RETURN(options.by, BlameByOf(request.by()));
  ASSIGN_OR_RETURN(options.libraries, LibrariesOf(request.libraries()));
  ASSIGN_OR_RETURN(const auto run, LoadRun(context, request.run()));
  ASSIGN_OR_RETURN(const trace::Selection selection,
                   Select(*run, {.ranks = {request.ranks().begin(), request.ranks().end()}}));
  ASSIGN_OR_RETURN(options.peaks, PeaksFor(selection, request.peaks()));
  v1::SummarizeResponse response = DescribeSummary(selection, options, request.top());
  *response.mutable_problems() = ToMessage(run->problems);
  return Rendered(request, std::move(response), views::View);
}

}  // namespace opblame::api
