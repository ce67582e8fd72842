#include "parser/msprof/join/counters.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "parser/msprof/decode/device_records.h"
#include "parser/msprof/enums.h"
#include "parser/msprof/join/columns.h"

namespace opblame::parser::msprof {
namespace {

// The core's frequency from each tick on.
using Frequencies = std::map<uint64_t, uint32_t>;

absl::StatusOr<Frequencies> ReadFrequencies(const DeviceContext& context) {
  Frequencies frequencies;
  bool has_zero = false;
  FamilyReader<FrequencyLog> reader(context.folder, context.problems);
  absl::Status status = reader.ForEach([&](const FrequencyLog& log) {
    if (log.count > log.changes.size()) {
      return context.problems.Add("bad_record", reader.place(),
                                  "a record claims more frequencies than it has room for");
    }
    for (const FrequencyLog::Change& change : std::span(log.changes).first(log.count)) {
      frequencies[change.tick] = change.megahertz;
      has_zero |= change.megahertz == 0;
    }
  });
  if (!status.ok()) return status;
  return has_zero ? Frequencies() : frequencies;
}

class RunFinder {
 public:
  explicit RunFinder(const std::vector<TaskRun>& runs) : runs_(runs) {
    for (uint32_t i = 0; i < runs.size(); ++i) streams_[runs[i].stream].runs.push_back(i);
  }

  // The run of this task that is under way at `time_ns`, or kNone.
  uint32_t Find(PackedIds::Ids ids, uint16_t context, int64_t time_ns) {
    // A stream runs one task at a time, but that task's subtasks overlap.
    constexpr size_t kMostOverlapping = 1024;
    const auto found = streams_.find(ids.stream);
    if (found == streams_.end()) return kNone;
    const auto is_it = [&](uint32_t index) {
      const TaskRun& run = runs_[index];
      return run.id == ids.task && run.context == context && run.time_ns <= time_ns &&
             time_ns <= run.end_ns() + 1;  // Its duration was rounded.
    };
    auto& [indices, next] = found->second;
    if (next < indices.size() && is_it(indices[next])) return indices[next++];
    const size_t started = std::ranges::upper_bound(indices, time_ns, {},
                                                    [&](uint32_t i) { return runs_[i].time_ns; }) -
                           indices.begin();
    for (next = started; next > 0 && started - next < kMostOverlapping; --next) {
      if (is_it(indices[next - 1])) return indices[next - 1];
    }
    return kNone;
  }

 private:
  struct Stream {
    std::vector<uint32_t> runs;
    size_t next = 0;  // Records mostly come in the order of their runs.
  };

  const std::vector<TaskRun>& runs_;
  absl::flat_hash_map<uint16_t, Stream> streams_;
};

void Accumulate(DeviceEvents& events, uint32_t& index, const CoreCounts& counts) {
  if (index == kNone) {
    index = events.counts.size();
    events.counts.push_back(counts);
    return;
  }
  CoreCounts& sum = events.counts[index];
  sum.cycles += counts.cycles;
  std::ranges::transform(sum.events, counts.events, sum.events.begin(), std::plus());
}

}  // namespace

absl::Status ReadTimedCounters(const DeviceContext& context, Device& device) {
  FamilyReader<TimedCounters> reader(context.folder, context.problems);
  if (reader.capacity() == 0) return absl::OkStatus();
  const absl::StatusOr<Frequencies> frequencies = ReadFrequencies(context);
  if (!frequencies.ok()) return frequencies.status();
  DeviceEvents& events = device.events;
  FillColumn(events.run_counts, device.runs.size());
  ReserveColumn(events.counts, reader.capacity());
  RunFinder finder(device.runs);
  return reader.ForEach([&](const TimedCounters& record) {
    // A mixed kernel's record covers its main kind of core. The other is the sum of its blocks.
    const bool is_wanted = record.is_for_block()
                               ? context.chip.has_vector_cores && record.is_mixed() &&
                                     record.is_from_vector_core == record.is_mainly_cube()
                               : record.function == TimedCounters::kTask;
    if (!is_wanted) return;
    const uint32_t run = finder.Find(record.ids.Unpack(context.has_expanded_ids, 0), record.context,
                                     context.clock.TimeOf(record.end_tick));
    if (run == kNone) {
      return context.problems.Add("orphan_record", reader.place(),
                                  "counters are recorded for a task that has no time");
    }
    const bool is_cube =
        !context.chip.has_vector_cores || record.is_mainly_cube() != record.is_for_block();
    const auto later = frequencies->upper_bound(record.end_tick);
    const double megahertz =
        later == frequencies->begin() ? events.cube.megahertz : std::prev(later)->second;
    Accumulate(events, is_cube ? events.run_counts[run].cube : events.run_counts[run].vector,
               {record.cycles, record.events, megahertz});
  });
}

absl::Status ReadOrderedCounters(const DeviceContext& context, const Capture& capture,
                                 Device& device) {
  FamilyReader<OrderedCounters> reader(context.folder, context.problems);
  if (reader.capacity() == 0) return absl::OkStatus();
  absl::flat_hash_map<std::pair<uint16_t, uint16_t>, std::vector<uint32_t>> waiting;  // Last first.
  for (uint32_t i = device.runs.size(); i-- > 0;) {
    const TaskRun& run = device.runs[i];
    if (run.launch != kNone && capture.launches[run.launch].kind == LaunchKind::kCompute &&
        capture.events.launches[run.launch].task_type != kAiCpuTask) {
      waiting[{run.stream, run.id}].push_back(i);
    }
  }
  DeviceEvents& events = device.events;
  FillColumn(events.run_counts, device.runs.size());
  return reader.ForEach([&](const OrderedCounters& record) {
    std::vector<uint32_t>& runs = waiting[{record.stream, record.task}];
    if (runs.empty()) {
      return context.problems.Add("orphan_record", reader.place(),
                                  "counters are recorded for a task that has no time");
    }
    Accumulate(events, events.run_counts[runs.back()].cube,
               {record.cycles, record.events, events.cube.megahertz});
    runs.pop_back();
  });
}

}  // namespace opblame::parser::msprof
