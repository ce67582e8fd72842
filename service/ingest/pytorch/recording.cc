#include "service/ingest/pytorch/recording.h"

#include <algorithm>
#include <future>
#include <optional>
#include <span>
#include <utility>

#include "service/ingest/pytorch/measures.h"

namespace opblame::ingest::pytorch {
namespace {

using parser::inductor::Mark;
using parser::kineto::RuntimeKind;
using trace::CallSite;
using trace::Launch;
using trace::Span;
using Locate = std::function<CallSite()>;

// Finds executions by an id.
class WorkIndex {
 public:
  struct Entry {
    uint32_t id, execution;
    auto operator<=>(const Entry&) const = default;
  };

  void Add(uint32_t id, uint32_t execution) {
    if (id != 0) entries_.push_back({id, execution});
  }
  void Sort() { std::ranges::sort(entries_); }

  std::span<const Entry> Find(uint32_t id) {
    // Ids mostly come in order, so the last answer is the place to start.
    constexpr size_t kNear = 4;
    std::span<const Entry> range = entries_;
    if (last_ + kNear < range.size() && range[last_].id < id && id < range[last_ + kNear].id)
      range = range.subspan(last_, kNear);
    const std::span<const Entry> found = std::ranges::equal_range(range, id, {}, &Entry::id);
    if (!found.empty()) last_ = found.data() - entries_.data();
    return found;
  }

 private:
  std::vector<Entry> entries_;
  size_t last_ = 0;
};

// Where operators ran. It tells a Python function that only calls them from one that also does
// work of its own, as through NumPy.
class OperatorTimes {
 public:
  void Add(const Span& span) { times_.push_back({span.thread, span.start_ns, span.end_ns}); }
  void Sort() { std::ranges::sort(times_); }

  // Whether it holds an operator, and no stretch without one is longer than Python alone takes.
  bool OnlyCallsOperators(const Span& span) const {
    constexpr int64_t kLongestGapNs = 200'000;
    constexpr int kMaxOperatorsSeen = 4096;
    auto at = std::ranges::lower_bound(times_, Time{span.thread, span.start_ns, INT64_MIN});
    int64_t reached_ns = span.start_ns;
    int count = 0;
    for (; at != times_.end() && at->thread == span.thread && at->start_ns < span.end_ns; ++at) {
      if (at->start_ns - reached_ns > kLongestGapNs) return false;
      if (++count == kMaxOperatorsSeen) return true;
      reached_ns = std::max(reached_ns, at->end_ns);
    }
    return count > 0 && span.end_ns - reached_ns <= kLongestGapNs;
  }

 private:
  struct Time {
    uint32_t thread;
    int64_t start_ns, end_ns;
    auto operator<=>(const Time&) const = default;
  };

  std::vector<Time> times_;
};

class WorkJoiner {
 public:
  WorkJoiner(Recording& recording, const Vocabulary& vocabulary)
      : recording_(recording), executions_(recording.process.executions), vocabulary_(vocabulary) {
    constexpr size_t kWorthAThread = 10'000;
    const std::launch policy = executions_.size() > kWorthAThread
                                   ? std::launch::async | std::launch::deferred
                                   : std::launch::deferred;
    std::future<void> indexing = std::async(policy, [this] { IndexExecutions(); });
    recording.process.host.Sort(vocabulary.types());
    indexing.get();
    Survey();
    if (recording.is_on_cpu && recording.process.has_lines) TimeOperators();
  }

  void Visit(const Span& span, const Locate& locate) {
    const Meaning& meaning = vocabulary_.meaning(span.type);
    if (vocabulary_.types()[span.type].is_launch) return VisitLaunch(span, meaning, locate);
    if (meaning.mark != Mark::kNone) return VisitProgram(span, meaning, locate());
    const bool is_operator = vocabulary_.types()[span.type].claim != trace::Claim::kNone;
    if (recording_.is_on_cpu && is_operator) VisitCpuOperator(span, meaning, locate);
    measures_.EnterOperator(span, meaning);
    if (recording_.is_on_cpu || !is_operator) return;
    const auto entries = by_operator_.Find(span.id);
    if (entries.empty() && programs_.empty()) return;
    const CallSite site = locate();
    if (site.call == site.span) AddCall(site, meaning.name, false);
    if (!entries.empty() && executions_[entries[0].execution].work.start_ns >= span.start_ns)
      Claim(entries, span, site);
  }

  void Finish() {
    // It stops without waiting for the work that is queued.
    if (recording_.process.is_from_nsight) recording_.lost_count -= last_lost_count_;
    if (recording_.process.has_whole_graphs) recording_.captures.clear();
    for (Execution& execution : executions_) {
      if (execution.work.launch == Launch::kNotRecorded && first_launch_ &&
          execution.correlation < first_launch_->id)
        execution.work.launch = Launch::kBeforeRecording;
    }
  }

 private:
  struct Program {
    NameId region = kNoName;
    bool backward = false;
    uint32_t graph_run = kNoGraphRun;
    uint32_t last_call = 0;
  };

  void IndexExecutions() {
    SortByStart(executions_);
    for (uint32_t i = 0; i < executions_.size(); ++i) by_launch_.Add(executions_[i].correlation, i);
    by_launch_.Sort();
  }

  void Survey() {
    bool uses_device = !executions_.empty() || recording_.process.has_other_device_work;
    std::vector<bool> has_launch(executions_.size());
    for (const Span& span : recording_.process.host.spans()) {
      const Meaning& meaning = vocabulary_.meaning(span.type);
      const trace::SpanType& type = vocabulary_.types()[span.type];
      has_graph_calls_ |= meaning.mark == Mark::kGraphCall;
      recording_.has_operators |=
          type.claim != trace::Claim::kNone || type.frame != trace::kNoFrame || type.is_program;
      recording_.has_cpp |= meaning.is_cpp;
      recording_.has_triton |= meaning.is_triton;
      if (!type.is_launch) continue;
      uses_device |= meaning.runtime == RuntimeKind::kKernelLaunch ||
                     meaning.runtime == RuntimeKind::kGraphLaunch;
      if (!first_launch_ || span.start_ns < first_launch_->start_ns) first_launch_ = span;
      for (const WorkIndex::Entry& entry : by_launch_.Find(span.id)) {
        if (has_launch[entry.execution]) break;
        has_launch[entry.execution] = true;
      }
    }
    recording_.is_on_cpu = !uses_device && !recording_.has_triton;
    // Some versions do not record Triton's launches. An id that repeats the correlation is no
    // operator's.
    for (uint32_t i = 0; i < executions_.size(); ++i) {
      const Execution& execution = executions_[i];
      if (!has_launch[i] && (!first_launch_ || execution.external_id != execution.correlation))
        by_operator_.Add(execution.external_id, i);
    }
    by_operator_.Sort();
  }

  void TimeOperators() {
    for (const Span& span : recording_.process.host.spans()) {
      if (vocabulary_.types()[span.type].claim > trace::Claim::kWeak) operator_times_.Add(span);
    }
    operator_times_.Sort();
  }

  // With lines, its operators have their own, and the rest of its time is largely the recorder's.
  bool IsWrapper(const Span& span, const CallSite& site) const {
    return site.is_wrapper || (vocabulary_.types()[span.type].claim == trace::Claim::kWeak &&
                               operator_times_.OnlyCallsOperators(span));
  }

  NameId OperatorAt(const CallSite& site) const {
    return site.operator_type == trace::kNoSpanType ? kNoName
                                                    : vocabulary_.meaning(site.operator_type).name;
  }

  Program* GraphAround(const CallSite& site) {
    const auto found = programs_.find(site.program);
    return found == programs_.end() || found->second.graph_run == kNoGraphRun ? nullptr
                                                                              : &found->second;
  }

  void AddCall(const CallSite& site, NameId name, bool is_bare_kernel) {
    Program* graph = GraphAround(site);
    if (graph == nullptr) return;
    recording_.graph_runs[graph->graph_run].signature.calls.emplace_back(name, is_bare_kernel);
    graph->last_call = is_bare_kernel ? 0 : site.call;
  }

  // Takes the span out of the time between its graph's calls.
  void FillGap(const CallSite& site, const Span& span) {
    const Program* graph = GraphAround(site);
    if (graph == nullptr || recording_.graph_runs[graph->graph_run].gaps.empty()) return;
    std::vector<trace::Interval>& gaps = recording_.graph_runs[graph->graph_run].gaps;
    const auto [start_ns, end_ns] = gaps.back();
    gaps.back().end_ns = std::clamp(span.start_ns, start_ns, end_ns);
    gaps.push_back({std::clamp(span.end_ns, start_ns, end_ns), end_ns});
  }

  void Place(Execution& execution, const Span& span, const CallSite& site) {
    execution.op = OperatorAt(site);
    execution.work.launch_ns = span.start_ns;
    execution.work.launch = Launch::kOrdinary;
    execution.work.stack = site.stack;
    if (recording_.has_operators && recording_.process.knows_phases)
      execution.work.phase = site.phase;
    const Program* graph = GraphAround(site);
    if (graph == nullptr) return;
    if (site.call == 0 || site.call != graph->last_call) {
      if (execution.work.activity == trace::Activity::kCopy) return;
      AddCall(site, execution.name, true);
    }
    execution.graph_run = graph->graph_run;
    execution.position = recording_.graph_runs[graph->graph_run].signature.calls.size() - 1;
  }

  // False if an earlier span with the same id has.
  bool Claim(std::span<const WorkIndex::Entry> entries, const Span& span, const CallSite& site) {
    if (executions_[entries[0].execution].work.launch != Launch::kNotRecorded) return false;
    for (const WorkIndex::Entry& entry : entries) {
      Place(executions_[entry.execution], span, site);
      measures_.AddLaunched(span, executions_[entry.execution]);
    }
    return true;
  }

  void VisitLaunch(const Span& span, const Meaning& meaning, const Locate& locate) {
    const RuntimeKind kind = meaning.runtime;
    if (kind == RuntimeKind::kBeginCapture) recording_.captures.emplace_back();
    if (kind == RuntimeKind::kBeginCapture || kind == RuntimeKind::kEndCapture)
      is_capturing_ = kind == RuntimeKind::kBeginCapture;
    const auto entries = by_launch_.Find(span.id);
    if (entries.empty() && is_capturing_) {
      if (kind != RuntimeKind::kKernelLaunch && kind != RuntimeKind::kCopy) return;
      const CallSite site = locate();
      CapturedGraph& graph = recording_.captures.back();
      return (kind == RuntimeKind::kCopy ? graph.copies : graph.kernels)
          .push_back({site, OperatorAt(site), meaning.kernel});
    }
    if (kind == RuntimeKind::kKernelLaunch || kind == RuntimeKind::kGraphLaunch) {
      ++recording_.launch_count;
      if (entries.empty()) ++recording_.lost_count;
      last_lost_count_ = entries.empty() ? last_lost_count_ + 1 : 0;
    }
    if (entries.empty() || !Claim(entries, span, locate()) || kind != RuntimeKind::kGraphLaunch)
      return;
    std::vector<uint32_t>& replay = recording_.replays.emplace_back();
    for (const WorkIndex::Entry& entry : entries) {
      executions_[entry.execution].work.launch = Launch::kGraphReplay;
      replay.push_back(entry.execution);
    }
  }

  void VisitProgram(const Span& span, const Meaning& meaning, const CallSite& site) {
    const auto outer = programs_.find(site.program);
    Program program;
    if (outer != programs_.end()) program = {outer->second.region, outer->second.backward};
    if (meaning.mark != Mark::kGraphCall) {
      program.backward = meaning.mark == Mark::kBackward;
      program.region = program.backward ? kNoName : meaning.name;
    }
    FillGap(site, span);
    // Older versions mark no graph, and then the other marks are the nearest thing.
    if (meaning.mark == Mark::kGraphCall || !has_graph_calls_) {
      program.graph_run = recording_.graph_runs.size();
      GraphRun& run = recording_.graph_runs.emplace_back(GraphRun{
          {has_graph_calls_ ? meaning.name : kNoName, program.region, program.backward}, site});
      if (recording_.is_on_cpu && !recording_.has_cpp) run.gaps = {{span.start_ns, span.end_ns}};
    }
    programs_[site.span] = program;
  }

  void VisitCpuOperator(const Span& span, const Meaning& meaning, const Locate& locate) {
    if (span.thread >= busy_until_.size()) busy_until_.resize(span.thread + 1, INT64_MIN);
    int64_t& busy_until = busy_until_[span.thread];
    const bool is_nested =
        span.end_ns <= busy_until || span.start_ns + (span.end_ns - span.start_ns) / 2 < busy_until;
    if (is_nested || !meaning.is_cpu_kernel) return;
    CallSite site = locate();
    if (site.holds_modules || (IsWrapper(span, site) && !meaning.is_collective)) return;
    busy_until = span.end_ns;
    site.operator_type = span.type;
    site.call = site.span;
    // Gloo's own threads say nothing of the phase.
    if (meaning.is_collective && site.phase == trace::Phase::kForward &&
        !vocabulary_.name(meaning.name).starts_with("c10d"))
      site.phase = trace::Phase::kUnknown;
    AddCall(site, meaning.name, false);
    FillGap(site, span);
    const auto activity =
        meaning.is_collective ? trace::Activity::kCommunication : trace::Activity::kCompute;
    Place(executions_.emplace_back(Execution{{.start_ns = span.start_ns,
                                              .duration_ns = span.end_ns - span.start_ns,
                                              .activity = activity},
                                             meaning.name}),
          span, site);
    measures_.AddCpuOperator(span, executions_.back());
  }

  Recording& recording_;
  std::deque<Execution>& executions_;
  const Vocabulary& vocabulary_;
  Measures measures_;
  WorkIndex by_launch_;
  WorkIndex by_operator_;         // Only work that has no launch.
  OperatorTimes operator_times_;  // Only on a CPU, and with lines.
  std::optional<Span> first_launch_;
  uint64_t last_lost_count_ = 0;  // Since the last launch that has work.
  bool has_graph_calls_ = false;
  bool is_capturing_ = false;
  absl::flat_hash_map<uint32_t, Program> programs_;  // By the number of their spans.
  std::vector<int64_t> busy_until_;                  // By thread.
};

}  // namespace

bool Recording::IsAllReplayed() const {
  size_t count = 0;
  for (const std::vector<uint32_t>& replay : replays) count += replay.size();
  return count == process.executions.size();
}

Recording JoinWork(std::string file, Process process, const Vocabulary& vocabulary,
                   trace::Stacks& stacks) {
  Recording recording = {std::move(file), std::move(process)};
  WorkJoiner joiner(recording, vocabulary);
  recording.host_states = std::make_unique<trace::HostStates>(stacks);
  recording.steps =
      std::move(recording.process.host)
          .Walk(
              vocabulary.types(), stacks,
              [&](const Span& span, const Locate& locate) { joiner.Visit(span, locate); },
              recording.host_states.get());
  recording.host_states->Close(recording.is_on_cpu);
  joiner.Finish();
  return recording;
}

}  // namespace opblame::ingest::pytorch
