#include "parser/msprof/join/device_log.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "parser/msprof/decode/device_records.h"
#include "parser/msprof/join/columns.h"

namespace opblame::parser::msprof {
namespace {

// The device gives up on a task long before this, so a longer one has a damaged tick.
constexpr int64_t kLongestRunNs = int64_t{24} * 3600 * 1'000'000'000;

// What a start and its end have in common.
struct MarkKey {
  uint16_t stream, task, context, thread;
};

struct Mark {
  uint64_t tick;
  MarkKey key;
  uint32_t ordinal;  // Which record of the family it was.
  uint8_t device_type;
  bool is_end;
};

class Pairer {
 public:
  Pairer(const DeviceContext& device, size_t mark_count) : device_(device) {
    ReserveColumn(runs_, mark_count / 2 + 1);
  }

  // Marks must come in order of tick.
  void Add(const Mark& mark) {
    const auto key = std::bit_cast<uint64_t>(mark.key);
    if (!mark.is_end) {
      const auto [open, is_new] = open_.try_emplace(key);
      if (!is_new) Drop(open->second.start);
      open->second = {mark, runs_.size()};
      TaskRun& run = runs_.emplace_back(TaskRun{
          {device_.clock.TimeOf(mark.tick), 0, mark.key.stream, mark.key.task, mark.key.context}});
      run.device_type = mark.device_type;
      run.duration_ns = kUnfinished;
      return;
    }
    const auto open = open_.find(key);
    if (open == open_.end()) return Drop(mark);
    const int64_t ns =
        device_.clock.DurationOf(static_cast<int64_t>(mark.tick - open->second.start.tick));
    if (ns >= 0 && ns <= kLongestRunNs) {
      runs_[open->second.run].duration_ns = ns;
    } else {
      Drop(mark);
    }
    open_.erase(open);
  }

  std::vector<TaskRun> Finish() && {
    for (const auto& [key, open] : open_) Drop(open.start);
    if (dropped_count_ > 0) {
      std::erase_if(runs_, [](const TaskRun& run) { return run.duration_ns == kUnfinished; });
      device_.problems.Add(
          "unpaired_task", PlaceOf(first_dropped_),
          fmt::format("task {} of stream {} has {}, so it has no time", first_dropped_.key.task,
                      first_dropped_.key.stream,
                      first_dropped_.is_end ? "an end but no start" : "a start but no end"),
          dropped_count_);
    }
    return std::move(runs_);
  }

 private:
  static constexpr int64_t kUnfinished = -1;

  struct OpenRun {
    Mark start;
    size_t run;
  };

  void Drop(const Mark& mark) {
    if (dropped_count_++ == 0 || mark.ordinal < first_dropped_.ordinal) first_dropped_ = mark;
  }

  // Reads the family again, which is cheaper than keeping every mark's place.
  Place PlaceOf(const Mark& mark) const {
    Problems already_counted;
    FamilyReader<StarsLog> reader(device_.folder, already_counted);
    Place place = {device_.folder.name};
    uint32_t ordinal = 0;
    reader
        .ForEach([&](const StarsLog&) {
          if (ordinal++ == mark.ordinal) place = reader.place();
        })
        .IgnoreError();
    return place;
  }

  const DeviceContext& device_;
  std::vector<TaskRun> runs_;
  absl::flat_hash_map<uint64_t, OpenRun> open_;
  uint64_t dropped_count_ = 0;
  Mark first_dropped_{};
};

absl::StatusOr<std::vector<Mark>> ReadMarks(const DeviceContext& device) {
  FamilyReader<StarsLog> reader(device.folder, device.problems);
  std::vector<Mark> marks;
  ReserveColumn(marks, reader.capacity());
  uint32_t ordinal = 0;
  const absl::Status status = reader.ForEach([&](const StarsLog& log) {
    if (log.is_task() || log.is_subtask()) {
      const auto [stream, task] = log.ids.Unpack(device.has_expanded_ids, log.sqe_type);
      marks.push_back({log.tick,
                       {stream, task, log.context, log.thread},
                       ordinal,
                       log.is_subtask() ? log.subtask_type : log.sqe_type,
                       log.is_end()});
    } else {
      device.problems.Add("unknown_record", reader.place(),
                          fmt::format("function {:#x} of stars_soc is not decoded", log.function));
    }
    ++ordinal;
  });
  if (!status.ok()) return status;
  if (!std::ranges::is_sorted(marks, {}, &Mark::tick)) {
    std::ranges::stable_sort(marks, {}, &Mark::tick);
  }
  return marks;
}

}  // namespace

absl::StatusOr<DeviceLog> ReadDeviceLog(const DeviceContext& device) {
  const absl::StatusOr<std::vector<Mark>> marks = ReadMarks(device);
  if (!marks.ok()) return marks.status();
  Pairer pairer(device, marks->size());
  for (const Mark& mark : *marks) pairer.Add(mark);
  DeviceLog log = {.runs = std::move(pairer).Finish()};

  const uint16_t stream_mask = device.has_expanded_ids ? 0x7FFF : 0x7FF;
  const absl::Status status =
      FamilyReader<SchedulerNote>(device.folder, device.problems)
          .ForEach([&](const SchedulerNote& note) {
            if (note.tag != SchedulerNote::kFlip) return;
            log.flips.push_back({.time_ns = device.clock.TimeOf(note.tick),
                                 .stream = static_cast<uint16_t>(note.stream & stream_mask),
                                 .number = note.flip_number,
                                 .task = note.task});
          });
  if (!status.ok()) return status;
  return log;
}

}  // namespace opblame::parser::msprof
