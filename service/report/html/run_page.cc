// web/run_model.js reads what is written here.
#include "service/report/html/run_page.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <tuple>

#include "service/report/html/assets.h"
#include "service/report/html/blame_tables.h"
#include "service/report/html/graph_tables.h"
#include "service/report/html/page.h"
#include "service/report/html/summary_data.h"
#include "service/report/views/kernel_names.h"
#include "trace/idle.h"

namespace opblame::html {
namespace {

using trace::NodeId;

// Each rank that can be chosen adds a time for every cost, so a large job keeps only some.
constexpr size_t kMaxRankCount = 64;
constexpr size_t kMaxRankTimeCount = 800'000;

trace::Filter OfAllActivities(trace::Filter filter) {
  filter.activity.reset();
  return filter;
}

std::vector<NodeId> CostliestKernels(const trace::Selection& selection) {
  std::vector<NodeId> kernels = selection.kernels();
  std::ranges::sort(kernels, [&](NodeId a, NodeId b) { return selection.Precedes(a, b); });
  return kernels;
}

// The order of CostsOf.
auto KeyOf(const trace::Cost& cost) {
  return std::tuple(cost.kernel, cost.stack, cost.phase, cost.launch, cost.activity);
}

class Writer {
 public:
  Writer(const report::Picture& picture, const trace::Peaks& given_peaks,
         const Summarizer& summarize)
      : picture_(picture),
        given_peaks_(given_peaks),
        summarize_(summarize),
        run_(picture.selection.run()),
        selection_(run_, OfAllActivities(picture.selection.filter())) {}

  RunPage Run() && {
    WriteInput(picture_.input, json_.Open('{').Key("input"));
    WriteProblems(picture_.problems, json_.Key("problems"));
    WriteKernels();
    WriteScopes();
    graph_.Write(strings_, json_);
    std::vector<v1::RecordedLine> lines = WriteBlame(picture_, costs_, graph_, strings_, json_);
    strings_.Write(json_.Key("strings"));
    return {Page({kRunBody, kRunStyle, kRunScript}, json_.Close('}')), std::move(lines)};
  }

 private:
  // A kernel's row is also its node's. Each cause of idle time follows, as a kernel with no node.
  void WriteKernels() {
    Table kernels = {"name", "shortName", "node", "role", "members", "memory", "isEager", "hasRun"};
    Table aliases = {"kernel", "name"};
    for (const NodeId id : kernels_) {
      const trace::Node node = run_.graph.node(id);
      const int64_t row = kernels.Add(
          strings_(node.text), strings_(views::ShortKernelName(node.text)), graph_.RowOf(id),
          strings_(report::NameOf(node.role)), MembersOf(run_.graph, id).size(),
          std::min<uint64_t>(run_.MemoryOf(id).total_bytes, INT64_MAX), IsEager(run_.graph, id),
          selection_.TimeOf(id).count > 0);
      for (const trace::StepId step : run_.graph.StepsOutOf(id)) {
        const trace::Node made = run_.graph.node(run_.graph.step(step).to);
        if (made.kind == trace::NodeKind::kDeviceKernel) aliases.Add(row, strings_(made.text));
      }
    }
    std::array<int64_t, trace::kIdleCauseCount> causes = {};
    causes.fill(kNoRow);
    const auto row_of_cause = [&](trace::IdleCause cause) {
      int64_t& row = causes[static_cast<size_t>(cause)];
      if (row != kNoRow) return row;
      const int64_t name =
          strings_(cause == trace::IdleCause::kUnknown ? "(no recorded cause)" : NameOf(cause));
      return row = kernels.Add(name, name, kNoRow, strings_("idle"), 0, 0, false, true);
    };
    Table costs = {"kernel", "activity", "phase", "isBeforeRecording"};
    for (const trace::Cost& cost : costs_) {
      costs.Add(cost.kernel == trace::kNoNode ? row_of_cause(CauseOf(run_.stacks, cost.stack))
                                              : graph_.RowOf(cost.kernel),
                cost.activity, cost.phase, cost.launch == trace::Launch::kBeforeRecording);
    }
    kernels.Write(json_.Key("kernels"));
    aliases.Write(json_.Key("aliases"));
    costs.Write(json_.Key("costs"));
  }

  // All ranks together, and then each that can be chosen.
  void WriteScopes() {
    json_.Key("scopes").Open('[').Open('{');
    const v1::SummarizeResponse summary = WriteSummaryOf(picture_.selection);
    WriteTimes(selection_, costs_);
    json_.Close('}');
    for (const int32_t rank : RanksToOffer(summary)) {
      json_.Open('{').Field("rank", rank);
      const trace::Filter filter = {selection_.filter().model, {rank}};
      WriteSummaryOf(trace::Selection(run_, filter));
      const trace::Selection selection(run_, OfAllActivities(filter));
      WriteTimes(selection, CostsOf(selection));
      json_.Close('}');
    }
    json_.Close(']');
  }

  std::set<int32_t> RanksToOffer(const v1::SummarizeResponse& summary) const {
    if (selection_.ranks().size() < 2) return {};
    const size_t most = std::clamp<size_t>(kMaxRankTimeCount / std::max<size_t>(costs_.size(), 1),
                                           2, kMaxRankCount);
    std::set<int32_t> ranks;
    for (const v1::Straggler& straggler : summary.stragglers()) {
      if (ranks.size() < most) ranks.insert(straggler.rank());
    }
    for (const trace::Rank* rank : selection_.ranks()) {
      if (ranks.size() < most && !rank->samples.empty()) ranks.insert(rank->number);
    }
    return ranks;
  }

  // A summary is of all models, so one model's page has none.
  v1::SummarizeResponse WriteSummaryOf(const trace::Selection& selection) {
    if (!selection.filter().model.empty()) return {};
    v1::SummarizeResponse summary = summarize_(selection);
    WriteSummary(summary, json_.Key("summary"));
    return summary;
  }

  // A row for each of the page's costs, of which `own` are some.
  void WriteTimes(const trace::Selection& selection, const std::vector<trace::Cost>& own) {
    const trace::Peaks peaks = PeaksOf(selection, given_peaks_);
    Table times = {"runs",  "ns",    "minNs",   "maxNs",         "hasShapes",
                   "flops", "bytes", "limitPs", "isComputeBound"};
    for (const trace::Cost& any : costs_) {
      const auto found = std::ranges::lower_bound(own, KeyOf(any), {}, KeyOf);
      const trace::Cost none = {any.kernel};
      const trace::Cost& cost = found != own.end() && KeyOf(*found) == KeyOf(any) ? *found : none;
      const trace::Arithmetic arithmetic = attribution_.ArithmeticOf(cost);
      const std::optional<trace::Limit> limit = LimitOf(arithmetic, peaks);
      times.Add(cost.time.count, cost.time.total_ns, cost.time.min_ns, cost.time.max_ns,
                arithmetic.is_known(), arithmetic.flops, arithmetic.bytes,
                limit ? std::clamp(1000 * limit->ns, 1.0, 1e18) : 0,
                limit && limit->is_compute_bound);
    }
    times.Write(json_.Key("times"));
  }

  const report::Picture& picture_;
  const trace::Peaks given_peaks_;
  const Summarizer& summarize_;
  const trace::Run& run_;
  const trace::Selection selection_;
  const std::vector<NodeId> kernels_ = CostliestKernels(selection_);
  const std::vector<trace::Cost> costs_ = CostsOf(selection_);
  const GraphTables graph_{run_.graph, kernels_};
  trace::Attribution attribution_{run_.graph, run_.stacks};
  Strings strings_;
  Json json_;
};

}  // namespace

RunPage MakeRunPage(const report::Picture& picture, const trace::Peaks& given_peaks,
                    const Summarizer& summarize) {
  return Writer(picture, given_peaks, summarize).Run();
}

}  // namespace opblame::html
