#include "service/ingest/pytorch/traces.h"

#include <algorithm>
#include <future>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "service/status_macros.h"

namespace opblame::ingest::pytorch {
namespace {

// Each holds a trace's events, and what follows them is done by one thread anyway.
constexpr size_t kMaxTracesAtOnce = 8;
// A third of the work on one trace is done by one thread at a time.
constexpr size_t kMaxThreadsForTrace = 4;

// It shares nothing with other files, so that it can be read beside them.
struct LoneTrace {
  trace::Stacks stacks;
  Vocabulary vocabulary{stacks};
  parser::Problems problems;
  std::deque<Recording> recordings;
};

absl::StatusOr<std::unique_ptr<LoneTrace>> ReadAlone(const parser::File& file,
                                                     size_t thread_count) {
  auto lone = std::make_unique<LoneTrace>();
  ASSIGN_OR_RETURN(std::deque<Process> processes,
                   ReadProcesses(file, lone->vocabulary, lone->problems, thread_count));
  for (; !processes.empty(); processes.pop_front()) {
    lone->recordings.push_back(
        JoinWork(file.name(), std::move(processes.front()), lone->vocabulary, lone->stacks));
  }
  return lone;
}

void Renumber(LoneTrace& lone, Vocabulary& names, trace::Stacks& stacks) {
  const std::vector<NameId> name_ids = names.ImportNames(lone.vocabulary);
  const std::vector<trace::StackId> stack_ids = stacks.Import(lone.stacks);
  const auto rename = [&](auto&... ids) { ((ids = ids == kNoName ? ids : name_ids[ids]), ...); };
  const auto restack = [&](trace::StackId& id) { id = stack_ids[id]; };
  for (Recording& recording : lone.recordings) {
    recording.host_states->MoveTo(stacks, stack_ids);
    for (Execution& execution : recording.process.executions) {
      rename(execution.name, execution.op);
      restack(execution.work.stack);
    }
    for (GraphRun& run : recording.graph_runs) {
      rename(run.signature.graph_call, run.signature.region);
      for (auto& [name, is_bare] : run.signature.calls) rename(name);
      restack(run.site.stack);
    }
    for (CapturedGraph& graph : recording.captures) {
      for (auto* launches : {&graph.kernels, &graph.copies}) {
        for (CapturedLaunch& launch : *launches) {
          rename(launch.op, launch.kernel);
          restack(launch.site.stack);
        }
      }
    }
  }
}

}  // namespace

absl::Status ReadTraces(
    std::span<const parser::File> files, Vocabulary& names, Run& run,
    const std::function<void(const parser::File&, std::deque<Recording>)>& visit) {
  const size_t core_count = std::thread::hardware_concurrency();
  const size_t width = std::clamp<size_t>(std::min(core_count, files.size()), 1, kMaxTracesAtOnce);
  const size_t thread_count = std::clamp<size_t>(core_count / width, 1, kMaxThreadsForTrace);
  const std::launch policy =
      files.size() > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred;
  std::deque<std::future<absl::StatusOr<std::unique_ptr<LoneTrace>>>> readings;
  size_t started = 0;
  const auto start_more = [&] {
    while (started < files.size() && readings.size() < width)
      readings.push_back(std::async(policy, ReadAlone, std::cref(files[started++]), thread_count));
  };
  start_more();
  for (const parser::File& file : files) {
    ASSIGN_OR_RETURN(const std::unique_ptr<LoneTrace> lone, readings.front().get());
    readings.pop_front();
    start_more();
    run.problems.Merge(lone->problems);
    Renumber(*lone, names, run.stacks);
    visit(file, std::move(lone->recordings));
  }
  return absl::OkStatus();
}

}  // namespace opblame::ingest::pytorch
