#include "parser/msprof/join/steps.h"

#include <algorithm>
#include <map>
#include <utility>

#include "parser/msprof/decode/device_records.h"

namespace opblame::parser::msprof {
namespace {

enum StepMark : uint16_t {
  kModelStart = 0,
  kModelEnd = 1,
  kForwardStart = 2,
  kBackwardEnd = 3,
  kIterationEnd = 4,  // For a model that loops on the device.
  kStepStart = 60000,
  kStepEnd = 60001,
};

class StepCollector {
 public:
  void Add(const SchedulerNote& note, int64_t time_ns) {
    if (note.mark == kStepStart || note.mark == kStepEnd) return AddFrameworkMark(note, time_ns);
    Progress& model = models_[note.model_id];
    if (note.mark == kModelStart) {
      model.open = {.model_id = note.model_id, .start_ns = time_ns};
      model.has_looped = false;
    }
    if (!model.open) return;
    if (note.mark == kForwardStart && !model.open->forward_start_ns)
      model.open->forward_start_ns = time_ns;
    if (note.mark == kBackwardEnd) model.open->backward_end_ns = time_ns;
    if (note.mark == kIterationEnd || (note.mark == kModelEnd && !model.has_looped)) {
      model.open->iteration = ++model.iteration_count;
      model.open->end_ns = time_ns;
      steps_.push_back(*model.open);
      model.open = {.model_id = note.model_id, .start_ns = time_ns};
      model.has_looped = true;
    }
    if (note.mark == kModelEnd) model.open.reset();
  }

  std::vector<Step> Finish() && { return std::move(steps_); }

 private:
  struct Progress {
    std::optional<Step> open;
    bool has_looped = false;
    uint64_t iteration_count = 0;
  };

  void AddFrameworkMark(const SchedulerNote& note, int64_t time_ns) {
    if (note.mark == kStepStart) {
      step_starts_[note.iteration] = time_ns;
    } else if (const auto start = step_starts_.extract(note.iteration)) {
      steps_.push_back({note.model_id, note.iteration, start.mapped(), time_ns});
    }
  }

  std::map<uint64_t, Progress> models_;
  std::map<uint64_t, int64_t> step_starts_;
  std::vector<Step> steps_;
};

}  // namespace

absl::StatusOr<std::vector<Step>> ReadSteps(const DeviceContext& device) {
  std::vector<SchedulerNote> notes;
  Problems counted_with_the_flips;
  absl::Status status = FamilyReader<SchedulerNote>(device.folder, counted_with_the_flips)
                            .ForEach([&](const SchedulerNote& note) {
                              if (note.tag == SchedulerNote::kStep) notes.push_back(note);
                            });
  if (!status.ok()) return status;
  std::ranges::stable_sort(notes, {}, &SchedulerNote::tick);
  StepCollector collector;
  for (const SchedulerNote& note : notes) collector.Add(note, device.clock.TimeOf(note.tick));
  return std::move(collector).Finish();
}

}  // namespace opblame::parser::msprof
