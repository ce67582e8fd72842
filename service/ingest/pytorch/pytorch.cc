// torch.profiler's traces, Nsight Systems' exports, and the TORCH_TRACE logs of any compiled code
// in them.
#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "parser/nsight/export.h"
#include "service/ingest/format.h"
#include "service/ingest/pytorch/kernel_nodes.h"
#include "service/ingest/pytorch/replays.h"
#include "service/ingest/pytorch/traces.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace pytorch {
namespace {

// Idle time would not show it, since that lies between the GPU's first work and its last.
bool IsMostlyOnHost(const Process& process) {
  const trace::Work& last = process.executions.back().work;
  const auto [start_ns, end_ns] = process.host_time;
  return start_ns < end_ns &&
         last.start_ns + last.duration_ns - process.executions.front().work.start_ns <
             (end_ns - start_ns) / 10;
}

// A job on several machines has ranks. Without them the host is no place, as containers rename it.
Part PartOf(const parser::File& file, const Process& process) {
  const parser::kineto::Header& header = process.header;
  trace::Interval time = process.host_time;
  if (time.start_ns >= time.end_ns && !process.executions.empty())
    time = {process.executions.front().work.start_ns, process.executions.back().work.start_ns};
  const auto on_clock = [&](int64_t ns) {
    return trace::SaturatingAdd(std::max<int64_t>(ns, 0), header.base_ns);
  };
  return {.name = file.name(),
          .time = {on_clock(time.start_ns), on_clock(time.end_ns)},
          .place =
              header.rank ? std::to_string(*header.rank) : fmt::format("device {}", process.device),
          .host = header.host,
          .process = process.id,
          .id = header.id.empty() ? "" : fmt::format("{} {}", header.id, time.start_ns),
          .is_only_one = header.rank.has_value(),
          .has_collectives = std::ranges::any_of(process.executions,
                                                 [](const auto& execution) {
                                                   return execution.work.activity ==
                                                          trace::Activity::kCommunication;
                                                 }),
          .world_size = header.world_size,
          .first_count = std::min(process.first_operator_id, process.last_operator_id),
          .last_count = process.last_operator_id};
}

class Importer {
 public:
  Importer(const parser::inductor::Log& log, Builder& builder)
      : builder_(builder), vocabulary_(builder.run().stacks), nodes_(log, vocabulary_, builder) {}

  absl::Status Read(std::span<const parser::File> files) {
    return ReadTraces(files, vocabulary_, builder_.run(),
                      std::bind_front(&Importer::AddTrace, this));
  }

  void AddTrace(const parser::File& file, std::deque<Recording> recordings) {
    const bool is_merged = recordings.size() > 1;
    if (recordings[0].process.is_from_nsight) {
      builder_.run().format = "nsight";
      if (is_merged) builder_.run().parts.push_back(PartOf(file, recordings[0].process));
    }
    for (; !recordings.empty(); recordings.pop_front()) {
      Recording& recording = recordings.front();
      // A server captures its graphs long before they are profiled.
      if (!is_merged && (recording.captures.empty() || !recording.replays.empty()))
        builder_.run().parts.push_back(PartOf(file, recording.process));
      std::ranges::copy(recording.captures, std::back_inserter(captures_));
      // A capture may be in a later file.
      if (recording.replays.empty() && recording.captures.empty()) {
        Add(std::move(recording));
      } else {
        waiting_.push_back(std::move(recording));
      }
    }
  }

  void Finish() {
    for (const Recording& recording : waiting_) {
      if (recording.captures.empty()) replaying_ranks_.insert(recording.process.header.rank);
    }
    Pairing pairing = Pairing::kNone;
    bool has_capture_trace = false;
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Recording& recording = waiting_.front();
      if (IsTraceOfCapture(recording)) {
        has_capture_trace = true;
        lacks_frames_ |= !recording.process.has_frames;
        continue;
      }
      pairing = std::max(pairing, JoinReplays(captures_, recording));
      if (recording.replays.empty())
        Note(
            "A trace captures a graph, whose kernels do not run until it is replayed: add a trace "
            "of that.");
      Add(std::move(recording));
    }
    if (pairing == Pairing::kByCount)
      Note(
          "Replayed kernels are paired with the capture's launches by their order, since CUDA "
          "names neither.");
    if (has_capture_trace) {
      Note(pairing == Pairing::kNone
               ? "The trace of a capture fits no replay, and its own time is not counted."
               : "Replayed graphs have their origins from the trace of their capture, whose own "
                 "time is not counted.");
    }
    int32_t number = 0;
    for (trace::Rank& rank : unnumbered_) {
      while (numbers_.contains(number)) ++number;
      rank.number = number;
      builder_.RankNumbered(number++) = std::move(rank);
    }
    AddAdvice();
  }

 private:
  void Note(std::string_view text) {
    std::vector<std::string>& notes = builder_.run().notes;
    if (std::ranges::count(notes, text) == 0) notes.emplace_back(text);
  }

  // It is no rank, and what it warms up is no part of the replay.
  bool IsTraceOfCapture(const Recording& recording) const {
    const std::optional<int32_t> rank = recording.process.header.rank;
    return !recording.captures.empty() && !replaying_ranks_.empty() &&
           (!rank || replaying_ranks_.contains(rank) || replaying_ranks_.contains(std::nullopt));
  }

  // Without a rank number, traces of the same process are windows of one rank.
  trace::Rank& RankOf(const Recording& recording) {
    const Process& process = recording.process;
    const trace::Rank described = {process.header.rank.value_or(0), recording.file,
                                   process.header.host, process.device,
                                   recording.is_on_cpu ? "" : process.header.chip};
    if (process.header.rank) {
      trace::Rank& rank = builder_.RankNumbered(described.number);
      return numbers_.insert(described.number).second ? rank = described : rank;
    }
    trace::Rank*& rank = by_process_[{process.header.host, process.id, process.device}];
    if (rank == nullptr) rank = &unnumbered_.emplace_back(described);
    return *rank;
  }

  void Add(Recording recording) {
    nodes_.Assign(recording);
    Check(recording);
    std::deque<Execution>& executions = recording.process.executions;
    SortByStart(executions);
    trace::Aggregator aggregator(std::move(recording.steps),
                                 {recording.host_states.get(), builder_.keeps_events()});
    const trace::Interval host_time = recording.process.host_time;
    if (recording.is_on_cpu && host_time.start_ns < host_time.end_ns)
      aggregator.Watch(0, host_time);
    for (const Execution& execution : executions) {
      aggregator.Add(execution.work, execution.arithmetic);
      has_unknown_replays_ |= !recording.process.is_from_nsight &&
                              execution.work.launch == trace::Launch::kGraphReplay &&
                              execution.graph_run == kNoGraphRun;
    }
    AddWindow(std::move(aggregator).Finish(), RankOf(recording));
  }

  void Check(const Recording& recording) {
    const Process& process = recording.process;
    parser::Problems& problems = builder_.run().problems;
    if (process.executions.empty()) {
      if (process.is_from_nsight) {
        problems.Add("empty_trace", {recording.file},
                     "the export has no GPU work; record with `nsys profile --trace=cuda,nvtx`");
      } else if (recording.is_on_cpu) {
        problems.Add("empty_trace", {recording.file},
                     "the trace has no operators or kernels; profile some work, and with a "
                     "schedule, call step() until it is active");
      } else if (recording.captures.empty()) {
        problems.Add("no_gpu_time", {recording.file},
                     "the trace has launches but no GPU kernels, so it has no times; profile with "
                     "ProfilerActivity.CUDA, and with no other profiler attached");
      }
      return;
    }
    problems.Add("dropped_kernels", {recording.file},
                 fmt::format("{} of {} launches have no kernel, so totals are too low; the "
                             "profiler dropped them, so record fewer steps",
                             recording.lost_count, recording.launch_count),
                 recording.lost_count);
    if (recording.is_on_cpu && (process.header.has_gpu || process.header.is_cut_short))
      Note(
          "These are the CPU's times. If the model ran on the GPU, they are only those of "
          "launching: profile with ProfilerActivity.CUDA.");
    if (!recording.is_on_cpu && !process.is_from_nsight &&
        (recording.has_cpp || IsMostlyOnHost(process)))
      Note("Code also ran on the CPU. Only the GPU's time is counted.");
    if (process.device_count > 1)
      Note("A process used several GPUs, whose times are added up in its rank.");
    if (process.is_from_nsight) {
      if (process.has_whole_graphs)
        Note(
            "A CUDA graph counts as one kernel; for its own, record with --cuda-graph-trace=node.");
      if (!process.knows_phases)
        Note("For PyTorch's operators and phases, run under torch.autograd.profiler.emit_nvtx().");
    } else if (!recording.IsAllReplayed()) {
      if (!recording.has_operators)
        Note("For operators and phases, profile with ProfilerActivity.CPU too.");
      lacks_frames_ |= !process.has_frames;
    }
    has_compiled_code_ |=
        !recording.graph_runs.empty() || recording.has_cpp || recording.has_triton;
  }

  void AddAdvice() {
    if (lacks_frames_ && nodes_.has_eager_work()) {
      Note(has_compiled_code_
               ? "For the modules and functions of the eager code, profile with with_stack=True."
               : "For modules and functions, profile with with_stack=True.");
    }
    if (has_compiled_code_ && nodes_.has_other_backend())
      Note("The log has no graph of Inductor's, so compiled code has no lines.");
    else if (has_compiled_code_ && !nodes_.has_log())
      Note(
          "For the lines of compiled code, add the log from a run with TORCH_TRACE=DIR "
          "INDUCTOR_PROVENANCE=1.");
    if (has_unknown_replays_)
      Note(
          "For the operators and modules of replayed graphs, add a trace of their capture, with "
          "with_stack=True.");
  }

  Builder& builder_;
  Vocabulary vocabulary_;
  KernelNodes nodes_;
  std::vector<CapturedGraph> captures_;
  std::deque<Recording> waiting_;
  std::set<std::optional<int32_t>> replaying_ranks_;  // In traces that capture nothing.
  std::set<int32_t> numbers_;
  std::deque<trace::Rank> unnumbered_;
  std::map<std::tuple<std::string, std::string, int32_t>, trace::Rank*> by_process_;
  bool lacks_frames_ = false;
  bool has_compiled_code_ = false;
  bool has_unknown_replays_ = false;
};

bool HasEvents(const parser::File& file) {
  return parser::kineto::IsTrace(file) || parser::nsight::IsExport(file);
}

template <Keep kKeep>
absl::StatusOr<Run> Read(std::span<const parser::File> files) {
  const std::vector<parser::File> logs = FilesThat(parser::inductor::IsLog, files);
  const std::vector<parser::File> traces = FilesThat(HasEvents, files);
  Builder builder(kKeep);
  ASSIGN_OR_RETURN(const parser::inductor::Log log,
                   parser::inductor::ReadLogs(logs, builder.run().problems));
  if (traces.empty()) {
    builder.run().notes.emplace_back(
        "There are no times: add the file from torch.profiler's export_chrome_trace().");
    for (const parser::inductor::Graph& graph : log.graphs) {
      for (const int32_t rank : graph.ranks) builder.RankNumbered(rank).source = logs[0].name();
    }
  }
  for (const parser::inductor::Writer& writer : log.writers) {
    builder.run().parts.push_back({.name = writer.file,
                                   .time = {writer.start_ns, writer.end_ns},
                                   .place = std::to_string(writer.rank),
                                   .process = writer.process,
                                   .is_log = true});
  }
  Importer importer(log, builder);
  RETURN_IF_ERROR(importer.Read(traces));
  importer.Finish();
  return std::move(builder).Finish(files[0].name());
}

std::vector<parser::File> Select(std::span<const parser::File> files) {
  return FilesThat(
      [](const parser::File& file) { return HasEvents(file) || parser::inductor::IsLog(file); },
      files);
}

}  // namespace
}  // namespace pytorch

// Stored runs have this name, with or without compiled code.
extern const Format kPyTorch = {
    "inductor",
    "a TORCH_TRACE log, a torch.profiler trace or an SQLite export of Nsight Systems",
    pytorch::Select,
    pytorch::Read<Keep::kSamples>,
    nullptr,
    pytorch::Read<Keep::kEvents>};

}  // namespace opblame::ingest
