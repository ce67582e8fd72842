#include "parser/msprof/join/batches.h"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace opblame::parser::msprof {
namespace {

using Tasks = std::span<Task* const>;

constexpr uint32_t kUnlimited = UINT32_MAX;

// One side's part of a stream, from when it was made until it was destroyed.
struct Life {
  Tasks tasks;
  std::vector<Flip> wraps;
  std::vector<uint32_t> batch_after;  // Each wrap.
};

// Removes from `tasks` those up to `time_ns`, and returns them.
Tasks TakeUntil(Tasks& tasks, int64_t time_ns) {
  const auto end = std::ranges::upper_bound(tasks, time_ns, {}, &Task::time_ns);
  const Tasks taken(tasks.begin(), end);
  tasks = {end, tasks.end()};
  return taken;
}

std::vector<int64_t> DestructionTimes(const StreamSide& side) {
  std::vector<int64_t> times;
  for (const Flip& flip : side.flips) {
    if (flip.number == Flip::kStreamDestroyed) times.push_back(flip.time_ns);
  }
  return times;
}

std::vector<Life> SplitIntoLives(const StreamSide& side, const std::vector<int64_t>& ends) {
  std::vector<Life> lives(ends.size() + 1);
  Tasks rest = side.tasks;
  for (size_t i = 0; i < ends.size(); ++i) lives[i].tasks = TakeUntil(rest, ends[i]);
  lives.back().tasks = rest;
  for (const Flip& flip : side.flips) {
    if (flip.number == Flip::kStreamDestroyed) continue;
    lives[std::ranges::lower_bound(ends, flip.time_ns) - ends.begin()].wraps.push_back(flip);
  }
  return lives;
}

// Goes by the flips' own numbers if they rise on both sides, and by counting otherwise.
void NumberWraps(Life& host, Life& device, uint32_t first_batch) {
  bool numbers_rise = true;
  uint16_t lowest = UINT16_MAX;
  for (const Life* life : {&host, &device}) {
    numbers_rise &= std::ranges::adjacent_find(life->wraps, std::greater_equal(), &Flip::number) ==
                    life->wraps.end();
    if (!life->wraps.empty()) lowest = std::min(lowest, life->wraps.front().number);
  }
  for (Life* life : {&host, &device}) {
    for (uint32_t i = 0; i < life->wraps.size(); ++i) {
      life->batch_after.push_back(first_batch + 1 +
                                  (numbers_rise ? life->wraps[i].number - lowest : i));
    }
  }
}

// Starts at batch `first`, and moves on, up to `last`, where the id falls by more than half its
// range. Returns how often it did.
uint32_t NumberByIds(Tasks tasks, uint32_t first, uint32_t last) {
  uint32_t batch = first;
  int previous_id = 0;
  for (Task* task : tasks) {
    if (previous_id - task->id > 0x8000 && batch < last) ++batch;
    previous_id = task->id;
    task->batch = batch;
  }
  return batch - first;
}

// For a side with wraps. Returns how many flips it lacks.
uint32_t NumberByFlips(const Life& life, uint32_t first_batch, uint32_t last_batch) {
  uint32_t missing = 0;
  Tasks rest = life.tasks;
  for (size_t i = 0; i < life.wraps.size(); ++i) {
    Tasks before = TakeUntil(rest, life.wraps[i].time_ns);
    while (!before.empty() && before.back()->id < life.wraps[i].task) {
      before = before.first(before.size() - 1);
    }
    rest = {before.end(), rest.end()};
    const uint32_t last = life.batch_after[i] - 1;
    // The oldest records may have aged out, so the first stretch is numbered from its end.
    const uint32_t first =
        i > 0 ? life.batch_after[i - 1] : last - NumberByIds(before, first_batch, last);
    missing += NumberByIds(before, first, last);
  }
  return missing + NumberByIds(rest, life.batch_after.back(), last_batch);
}

// The batch of the task in `numbered` that has the id of `task`, and is nearest to it in time.
uint32_t BatchOfTwin(const Task& task, Tasks numbered, uint32_t fallback) {
  const Task* twin = nullptr;
  const auto distance = [&](const Task* other) { return std::abs(other->time_ns - task.time_ns); };
  for (const Task* other : numbered) {
    if (other->id == task.id && (twin == nullptr || distance(other) < distance(twin))) twin = other;
  }
  return twin != nullptr ? twin->batch : fallback;
}

uint32_t LastBatch(const Life& life, uint32_t first_batch) {
  const uint32_t by_flips = life.wraps.empty() ? first_batch : life.batch_after.back();
  return life.tasks.empty() ? by_flips : std::max(by_flips, life.tasks.back()->batch);
}

uint32_t NumberLife(const Life& host, const Life& device, uint32_t first_batch) {
  const auto number = [&](const Life& life, const Life& other, uint32_t last_batch) -> uint32_t {
    if (!life.wraps.empty()) return NumberByFlips(life, first_batch, last_batch);
    if (life.tasks.empty()) return 0;
    const uint32_t first =
        other.wraps.empty() ? first_batch : BatchOfTwin(*life.tasks[0], other.tasks, first_batch);
    return NumberByIds(life.tasks, first, last_batch);
  };
  if (host.wraps.empty() && !device.wraps.empty()) {
    const uint32_t missing = number(device, host, kUnlimited);
    return missing + number(host, device, kUnlimited);
  }
  const uint32_t missing = number(host, device, kUnlimited);
  // A static graph's ids start again at each iteration, so the device follows the host's batches.
  return missing + number(device, host, LastBatch(host, first_batch));
}

}  // namespace

int AssignBatches(const StreamSide& host, const StreamSide& device) {
  std::vector<int64_t> host_ends = DestructionTimes(host);
  std::vector<int64_t> device_ends = DestructionTimes(device);
  // Destroying a stream waits for its tasks, so one side's times serve for a side that lost some.
  if (host_ends.size() < device_ends.size()) host_ends = device_ends;
  if (device_ends.size() < host_ends.size()) device_ends = host_ends;
  std::vector<Life> host_lives = SplitIntoLives(host, host_ends);
  std::vector<Life> device_lives = SplitIntoLives(device, device_ends);

  uint32_t missing = 0;
  uint32_t first_batch = 0;
  for (size_t i = 0; i < host_lives.size(); ++i) {
    NumberWraps(host_lives[i], device_lives[i], first_batch);
    missing += NumberLife(host_lives[i], device_lives[i], first_batch);
    first_batch = 1 + std::max(LastBatch(host_lives[i], first_batch),
                               LastBatch(device_lives[i], first_batch));
  }
  return static_cast<int>(missing);
}

}  // namespace opblame::parser::msprof
