#include "parser/msprof/join/match.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "parser/msprof/join/columns.h"

namespace opblame::parser::msprof {
namespace {

struct Stream {
  StreamSide host;
  StreamSide device;
};

uint64_t KeyOf(const Task* task) {
  return uint64_t{task->batch} << 32 | uint64_t{task->id} << 16 | task->context;
}

void SortIfNeeded(auto& items, auto key) {
  if (!std::ranges::is_sorted(items, {}, key)) std::ranges::stable_sort(items, {}, key);
}

// Gives each stream's `side` its wanted tasks. They are counted first, so that no list has to grow.
void Distribute(auto& tasks, StreamSide Stream::* side, std::map<uint16_t, Stream>& streams,
                const auto& is_wanted) {
  std::vector<size_t> counts;
  for (const auto& task : tasks) {
    if (task.stream >= counts.size()) counts.resize(task.stream + 1);
    if (is_wanted(task)) ++counts[task.stream];
  }
  std::vector<std::vector<Task*>*> lists(counts.size());
  for (size_t id = 0; id < counts.size(); ++id) {
    if (counts[id] == 0) continue;
    lists[id] = &(streams[id].*side).tasks;
    ReserveColumn(*lists[id], counts[id]);
  }
  for (auto& task : tasks) {
    if (is_wanted(task)) lists[task.stream]->push_back(&task);
  }
}

class Matcher {
 public:
  Matcher(const MatchInput& input, Capture& capture, Device& device)
      : input_(input), capture_(capture), device_(device), has_run_(capture.launches.size()) {}

  void Run() {
    PromoteParentsIfNoSubtasks();
    for (auto& [id, stream] : GroupByStream()) {
      const int missing = AssignBatches(stream.host, stream.device);
      if (missing > 0 && input_.driver_reports_flips) {
        Report("missing_flip",
               fmt::format("the task ids of stream {} wrap round with no flip recorded", id),
               missing);
      }
      MatchStream(stream);
    }
    ReportUnmatched();
  }

 private:
  // Where the device logged no subtask at all, a kernel's parent task is the only time it has.
  void PromoteParentsIfNoSubtasks() {
    if (std::ranges::any_of(device_.runs, [](auto& run) { return run.context != kNoContext; }))
      return;
    for (Launch& launch : capture_.launches) {
      if (launch.device != device_.id) continue;
      if (launch.kind == LaunchKind::kParent && launch.kernel != kNone) {
        launch.kind = LaunchKind::kCompute;
      }
    }
  }

  std::map<uint16_t, Stream> GroupByStream() {
    std::map<uint16_t, Stream> streams;
    Distribute(capture_.launches, &Stream::host, streams,
               [&](const Launch& launch) { return launch.device == device_.id; });
    Distribute(device_.runs, &Stream::device, streams, [](const TaskRun&) { return true; });
    for (const Flip& flip : input_.host_flips) {
      if (flip.device == device_.id) streams[flip.stream].host.flips.push_back(flip);
    }
    for (const Flip& flip : input_.device_flips) streams[flip.stream].device.flips.push_back(flip);
    for (auto& [id, stream] : streams) {
      for (StreamSide* side : {&stream.host, &stream.device}) {
        SortIfNeeded(side->tasks, &Task::time_ns);
        SortIfNeeded(side->flips, &Flip::time_ns);
      }
    }
    return streams;
  }

  void MatchStream(Stream& stream) {
    std::vector<Task*>& launches = stream.host.tasks;
    SortIfNeeded(launches, KeyOf);
    const auto has_key = [&](size_t i, uint64_t key) {
      return i < launches.size() && KeyOf(launches[i]) == key;
    };
    size_t next = 0;  // Runs mostly come in the order of their launches.
    for (Task* run : stream.device.tasks) {
      const uint64_t key = KeyOf(run);
      if (!has_key(next, key)) {
        next = std::ranges::lower_bound(launches, key, {}, KeyOf) - launches.begin();
        if (!has_key(next, key)) continue;
      }
      if (has_key(next + 1, key) || has_key(next - 1, key)) next = ChooseByTime(launches, *run);
      const uint32_t launch = static_cast<Launch*>(launches[next++]) - capture_.launches.data();
      static_cast<TaskRun*>(run)->launch = launch;
      has_run_[launch] = true;
    }
  }

  // Several launches have the run's key, as when a stream id is used again with no flip between.
  // The run belongs to the last one before it.
  size_t ChooseByTime(const std::vector<Task*>& launches, const Task& run) {
    const auto rivals = std::ranges::equal_range(launches, KeyOf(&run), {}, KeyOf);
    auto chosen = std::ranges::upper_bound(rivals, run.time_ns, {}, &Task::time_ns);
    if (chosen != rivals.begin()) --chosen;
    const auto kernel = [](const Task* task) { return static_cast<const Launch*>(task)->kernel; };
    if (input_.driver_reports_flips && kernel(rivals.front()) != kernel(rivals.back())) {
      Report("ambiguous_launch",
             fmt::format("task {} of stream {} was launched more than once; each run was given to "
                         "the last launch before it",
                         run.id, run.stream));
    }
    return chosen - launches.begin();
  }

  void ReportUnmatched() {
    const auto is_unnamed = [&](const TaskRun& run) {
      return run.IsOnComputeCore() && run.launch == kNone;
    };
    if (const auto run = std::ranges::find_if(device_.runs, is_unnamed);
        run != device_.runs.end()) {
      Report(
          "run_without_launch",
          fmt::format("task {} of stream {} ran, but its launch is not recorded; start profiling "
                      "before the model is loaded",
                      run->id, run->stream),
          std::ranges::count_if(device_.runs, is_unnamed));
    }
    // A loaded graph need never be run, but an operator that was launched by itself should be.
    std::vector<uint32_t> idle;
    for (size_t i = 0; i < capture_.launches.size(); ++i) {
      const Launch& launch = capture_.launches[i];
      if (!has_run_[i] && launch.device == device_.id && launch.kind == LaunchKind::kCompute &&
          launch.context == kNoContext && !launch.is_part_of_load) {
        idle.push_back(launch.kernel);
      }
    }
    if (idle.empty()) return;
    Report("launch_without_run",
           fmt::format("`{}` was launched, but the device has no time for it",
                       capture_.names[capture_.kernels[idle.front()].name]),
           idle.size());
  }

  void Report(std::string_view kind, std::string_view message, uint64_t count = 1) {
    capture_.problems.Add(kind, {input_.folder_name}, message, count);
  }

  const MatchInput& input_;
  Capture& capture_;
  Device& device_;
  std::vector<bool> has_run_;  // For each launch.
};

}  // namespace

void MatchRuns(const MatchInput& input, Capture& capture, Device& device) {
  Matcher(input, capture, device).Run();
}

}  // namespace opblame::parser::msprof
