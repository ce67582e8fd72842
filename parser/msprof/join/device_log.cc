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
  uint32_t ordinal;  // Its position in the files.
  uint8_t device_type;
  bool is_end;
};

// Calls `visit(mark, reader)` for each mark, in the order of the files.
absl::Status ForEachMark(const DeviceContext& device, Problems& problems, const auto& visit) {
  uint32_t ordinal = 0;
  if (device.chip.task_log == TaskLog::kStars) {
    FamilyReader<StarsLog> reader(device.folder, problems);
    return reader.ForEach([&](const StarsLog& log) {
      if (!log.is_task() && !log.is_subtask()) {
        return problems.Add(
            "unknown_record", reader.place(),
            fmt::format("function {:#x} of stars_soc is not decoded", log.function));
      }
      const auto [stream, task] = log.ids.Unpack(device.has_expanded_ids, log.sqe_type);
      visit(Mark{log.tick,
                 {stream, task, log.context, log.thread},
                 ordinal++,
                 log.is_subtask() ? log.subtask_type : log.sqe_type,
                 log.is_end()},
            reader);
    });
  }
  absl::Status status;
  for (const std::string_view family : {HwtsLog::kFamily, HwtsVectorLog::kFamily}) {
    RecordReader reader(device.folder.SlicesOf(family), HwtsLog::kFraming, problems);
    status.Update(reader.ForEach([&](Bytes bytes) {
      const HwtsLog log(bytes);
      if (log.kind != HwtsLog::kStart && log.kind != HwtsLog::kEnd) return;
      visit(Mark{log.tick,
                 {log.stream, log.task, kNoContext, 0},
                 ordinal++,
                 log.task_type,
                 log.kind == HwtsLog::kEnd},
            reader);
    }));
  }
  return status;
}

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
    Place place = {device_.folder.name};
    ForEachMark(device_, already_counted, [&](const Mark& other, const RecordReader& reader) {
      if (other.ordinal == mark.ordinal) place = reader.place();
    }).IgnoreError();
    return place;
  }

  const DeviceContext& device_;
  std::vector<TaskRun> runs_;
  absl::flat_hash_map<uint64_t, OpenRun> open_;
  uint64_t dropped_count_ = 0;
  Mark first_dropped_{};
};

absl::StatusOr<std::vector<Mark>> ReadMarks(const DeviceContext& device) {
  std::vector<Mark> marks;
  ReserveColumn(marks, TaskLogSize(device.folder, device.chip) / StarsLog::kFraming.size);
  absl::Status status =
      ForEachMark(device, device.problems,
                  [&](const Mark& mark, const RecordReader&) { marks.push_back(mark); });
  if (!status.ok()) return status;
  if (!std::ranges::is_sorted(marks, {}, &Mark::tick)) {
    std::ranges::stable_sort(marks, {}, &Mark::tick);
  }
  return marks;
}

}  // namespace

uint64_t TaskLogSize(const Folder& folder, const Chip& chip) {
  if (chip.task_log == TaskLog::kStars) return TotalSize(folder.SlicesOf(StarsLog::kFamily));
  return TotalSize(folder.SlicesOf(HwtsLog::kFamily)) +
         TotalSize(folder.SlicesOf(HwtsVectorLog::kFamily));
}

absl::StatusOr<DeviceLog> ReadDeviceLog(const DeviceContext& device) {
  const absl::StatusOr<std::vector<Mark>> marks = ReadMarks(device);
  if (!marks.ok()) return marks.status();
  Pairer pairer(device, marks->size());
  for (const Mark& mark : *marks) pairer.Add(mark);
  DeviceLog log = {.runs = std::move(pairer).Finish()};

  const uint16_t stream_mask = device.has_expanded_ids ? 0x7FFF : 0x7FF;
  absl::Status status =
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
