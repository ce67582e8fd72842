#include "trace/aggregator.h"

#include <algorithm>
#include <utility>

namespace opblame::trace {

Aggregator::Aggregator(StepPlan plan)
    : plan_(std::move(plan)), has_work_(plan_.steps.size()), columns_(plan_.steps.size(), kNoStep) {
  const size_t kept_count = std::min(plan_.steps.size(), kMaxKeptSteps);
  for (size_t column = 0; column < kept_count; ++column)
    columns_[column * plan_.steps.size() / kept_count] = column;
  rank_.steps.kept.resize(kept_count);
}

inline Aggregator::Device& Aggregator::Watched(uint32_t id, Interval time) {
  if (last_device_ == devices_.size() || devices_[last_device_].id != id) {
    const auto [found, is_new] = device_indices_.try_emplace(id, devices_.size());
    if (is_new) devices_.push_back({id});
    last_device_ = found->second;
  }
  Device& device = devices_[last_device_];
  device.watched = {std::min(device.watched.start_ns, time.start_ns),
                    std::max(device.watched.end_ns, time.end_ns)};
  return device;
}

void Aggregator::Watch(uint32_t device, Interval time) { Watched(device, time); }

void Aggregator::Occupy(const Work& work) {
  // The profiler writes zeros for work whose time it lost, which would be decades of idling.
  if (work.duration_ns == 0 && work.start_ns <= 0) return;
  const int64_t end_ns = work.start_ns + work.duration_ns;
  Device& device = Watched(work.device, {work.start_ns, end_ns});
  for (Cover& cover : std::span(device.covers).subspan(static_cast<size_t>(work.activity))) {
    if (end_ns <= cover.reached_ns) continue;
    cover.ns += end_ns - std::max(work.start_ns, cover.reached_ns);
    cover.reached_ns = end_ns;
  }
}

inline size_t Aggregator::StepOf(const Work& work) {
  const std::vector<Interval>& steps = plan_.steps;
  if (work.launch == Launch::kBeforeRecording || steps.empty()) return kNoStep;
  const int64_t ns = work.launch_ns;
  if (steps[last_step_].start_ns <= ns && ns < steps[last_step_].end_ns) return last_step_;
  const auto next = std::ranges::upper_bound(steps, ns, {}, &Interval::start_ns);
  last_step_ = std::max<ptrdiff_t>(next - steps.begin() - 1, 0);
  const bool is_within = next != steps.begin() && ns <= steps[last_step_].end_ns;
  return is_within || plan_.takes_in_all ? last_step_ : kNoStep;
}

inline uint32_t Aggregator::IndexOf(const Sample& sample) {
  const uint32_t first =
      sample.kernel < first_samples_.size() ? first_samples_[sample.kernel] : kNone;
  return first != kNone && rank_.samples[first].key() == sample.key() ? first : FindOrAdd(sample);
}

[[gnu::noinline]] uint32_t Aggregator::FindOrAdd(const Sample& sample) {
  if (sample.kernel >= first_samples_.size()) first_samples_.resize(sample.kernel + 1, kNone);
  uint32_t* index = &first_samples_[sample.kernel];
  if (*index != kNone) index = &other_samples_.try_emplace(sample.key(), kNone).first->second;
  if (*index == kNone) {
    *index = rank_.samples.size();
    rank_.samples.push_back(sample);
    rank_.step_ns.resize(rank_.step_ns.size() + rank_.steps.kept.size());
  }
  return *index;
}

[[gnu::flatten]] void Aggregator::Add(const Work& work) {
  Occupy(work);
  if (work.kernel == kNoNode) return;
  const size_t step = StepOf(work);
  const bool is_outside =
      work.launch == Launch::kBeforeRecording || (step == kNoStep && !plan_.steps.empty());
  const uint32_t index =
      IndexOf({work.kernel, work.stack, work.activity, work.phase, work.launch, is_outside});
  if (work.call == 0) {
    rank_.samples[index].time.Add(work.duration_ns);
  } else {
    OpenCall& open = open_calls_[index];
    if (open.call != 0 && open.call != work.call)
      rank_.samples[index].time.Add(std::exchange(open.ns, 0));
    open = {work.call, SaturatingAdd(open.ns, work.duration_ns)};
  }
  if (step == kNoStep) return;
  has_work_[step] = true;
  if (columns_[step] == kNoStep) return;
  int64_t& ns = rank_.step_ns[index * rank_.steps.kept.size() + columns_[step]];
  ns = SaturatingAdd(ns, work.duration_ns);
}

void Aggregator::FinishSteps() {
  StepSummary steps = {plan_.source, 0};
  std::vector<size_t> columns;
  for (size_t i = 0; i < plan_.steps.size(); ++i) {
    if (!has_work_[i]) continue;
    if (columns_[i] != kNoStep) {
      columns.push_back(columns_[i]);
      steps.kept.push_back({steps.count, plan_.steps[i].end_ns - plan_.steps[i].start_ns});
    }
    ++steps.count;
  }
  if (steps.count == 0) {
    steps = {};
    for (Sample& sample : rank_.samples)
      sample.is_outside_steps = sample.launch == Launch::kBeforeRecording;
  }
  size_t size = 0;
  for (size_t i = 0; i < rank_.samples.size(); ++i) {
    for (const size_t column : columns) rank_.step_ns[size++] = rank_.StepTimesOf(i)[column];
  }
  rank_.step_ns.resize(size);
  rank_.steps = std::move(steps);
}

Rank Aggregator::Finish() && {
  for (const auto& [index, open] : open_calls_) rank_.samples[index].time.Add(open.ns);
  FinishSteps();
  for (const Device& device : devices_) {
    const auto& [compute, with_communication, all] = device.covers;
    AddWindow(
        {.wall = {compute.ns, with_communication.ns - compute.ns, all.ns - with_communication.ns,
                  device.watched.end_ns - device.watched.start_ns - all.ns}},
        rank_);
  }
  if (rank_.wall.idle_ns > 0 && !rank_.samples.empty()) {
    rank_.samples.emplace_back(Sample{.activity = Activity::kIdle, .is_outside_steps = true})
        .time.Add(rank_.wall.idle_ns);
    rank_.step_ns.resize(rank_.step_ns.size() + rank_.steps.kept.size());
  }
  SortSamples(rank_);
  return std::move(rank_);
}

}  // namespace opblame::trace
