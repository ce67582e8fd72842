#include "service/report/export/counter_columns.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <span>
#include <string_view>

#include <fmt/core.h>

#include "parser/msprof/enums.h"
#include "service/report/export/export.h"

namespace opblame::exporting {
namespace {

// A part of a core, and the events that count its busy cycles.
struct Pipe {
  std::string_view name;
  uint32_t event;
  uint32_t other_event = 0;
};

constexpr Pipe kPipes[] = {{"vec", 0x8},  {"mac", 0xA},  {"scalar", 0x9},
                           {"mte1", 0xB}, {"mte2", 0xC}, {"mte3", 0xD}};
constexpr Pipe kExactPipes[] = {
    {"mac", 0x416, 0x417}, {"scalar", 0x9}, {"mte1", 0x302}, {"mte2", 0xC}, {"fixpipe", 0x303}};
constexpr Pipe kExecutingPipes[] = {
    {"vec_exe", 0x12C}, {"mac_exe", 0x49, 0x4A}, {"scalar_exe", 0x9},   {"mte1_exe", 0x302},
    {"mte2_exe", 0xC},  {"mte3_exe", 0xD},       {"fixpipe_exe", 0x303}};
constexpr uint32_t kCacheRequestEvent = 0x54;
constexpr uint32_t kCacheMissEvent = 0x55;
constexpr msprof::CoreCounts kIdle;

std::span<const Pipe> PipesOf(const msprof::CoreSetup& setup) {
  if (setup.metric_set == "PipeUtilization") return kPipes;
  if (setup.metric_set == "PipeUtilizationExct") return kExactPipes;
  if (setup.metric_set == "PipelineExecuteUtilization") return kExecutingPipes;
  return {};
}

// Where the two kinds of core are apart, each lacks the other's pipes.
bool Lacks(std::string_view prefix, std::string_view pipe) {
  return (prefix == "aic_" && pipe == "vec") ||
         (prefix == "aiv_" && (pipe == "mac" || pipe == "mte1" || pipe == "fixpipe"));
}

uint8_t CountersOf(const msprof::CoreSetup& setup, uint32_t event) {
  const auto found = std::ranges::find(setup.events, event);
  return event == 0 || found == setup.events.end() ? 0 : 1 << (found - setup.events.begin());
}

double Sum(const msprof::CoreCounts& counts, unsigned counters) {
  double sum = 0;
  for (; counters != 0; counters &= counters - 1)
    sum += static_cast<double>(counts.events[std::countr_zero(counters)]);
  return sum;
}

double Divide(double dividend, double divisor) { return divisor == 0 ? 0 : dividend / divisor; }

double RoundTo(double value, double steps_per_unit) {
  return std::round(value * steps_per_unit) / steps_per_unit;
}

}  // namespace

CounterColumns::CounterColumns(const msprof::Chip& chip, const msprof::DeviceEvents& device)
    : has_vector_cores_(chip.has_vector_cores) {
  if (device.counts.empty()) return;
  cube_ = AddCore(device.cube, has_vector_cores_ ? "aic_" : "");
  if (has_vector_cores_) vector_ = AddCore(device.vector, "aiv_");
  has_memory_bound_ = cube_.vector != 0 && cube_.cube != 0 && cube_.loads != 0;
  if (has_memory_bound_) names_.emplace_back("memory_bound");
  has_utilization_ = cube_.cube != 0 && PipesOf(device.cube).data() != kExecutingPipes;
  if (has_utilization_) names_.emplace_back("cube_utilization(%)");
}

CounterColumns::Core CounterColumns::AddCore(const msprof::CoreSetup& setup,
                                             const std::string& prefix) {
  Core core = {.count = setup.count};
  const size_t first_column = names_.size();
  names_.emplace_back(prefix == "aiv_" ? "aiv_time(us)" : "aicore_time(us)");
  names_.push_back(prefix + "total_cycles");
  for (const Pipe& pipe : PipesOf(setup)) {
    if (Lacks(prefix, pipe.name)) continue;
    core.pipes.push_back(CountersOf(setup, pipe.event) | CountersOf(setup, pipe.other_event));
    if (pipe.name.starts_with("vec")) core.vector = core.pipes.back();
    if (pipe.name.starts_with("mac")) core.cube = core.pipes.back();
    if (pipe.name.starts_with("mte2")) core.loads = core.pipes.back();
    names_.push_back(fmt::format("{}{}_time(us)", prefix, pipe.name));
    names_.push_back(fmt::format("{}{}_ratio", prefix, pipe.name));
  }
  if (core.pipes.empty()) {
    for (const uint32_t event : setup.events) {
      core.raw.push_back(1 << core.raw.size());
      names_.push_back(fmt::format("{}event_{:#x}", prefix, event));
    }
  } else if (CountersOf(setup, kCacheMissEvent) != 0) {
    core.cache_misses = CountersOf(setup, kCacheMissEvent);
    core.cache_requests = CountersOf(setup, kCacheRequestEvent);
    names_.push_back(prefix + "icache_miss_rate");
  }
  core.column_count = names_.size() - first_column;
  return core;
}

void CounterColumns::AddValues(const Core& core, const msprof::CoreCounts& counts,
                               uint32_t block_count, std::vector<double>& values) const {
  if (&counts == &kIdle) return values.resize(values.size() + core.column_count);
  const auto cycles = static_cast<double>(counts.cycles);
  const double rounds = std::ceil(Divide(block_count, core.count));
  double time_us = Divide(cycles, counts.megahertz * block_count) * rounds;
  // For these chips the vendor rounds first, and its users' figures should not move.
  if (!has_vector_cores_) time_us = RoundTo(time_us, 100);
  values.push_back(time_us);
  values.push_back(cycles);
  const double per_cycle = Divide(1, cycles);
  for (const Counters pipe : core.pipes) {
    const double ratio = Sum(counts, pipe) * per_cycle;
    values.push_back(ratio * time_us);
    values.push_back(ratio);
  }
  for (const Counters counter : core.raw) values.push_back(Sum(counts, counter));
  if (core.cache_misses != 0)
    values.push_back(Divide(Sum(counts, core.cache_misses), Sum(counts, core.cache_requests)));
}

bool CounterColumns::Compute(const msprof::Device& device, size_t run,
                             const msprof::LaunchDetail& detail,
                             std::vector<double>& values) const {
  values.clear();
  const msprof::DeviceEvents& events = device.events;
  if (names_.empty() || events.run_counts.empty()) return false;
  const auto [cube_index, vector_index] = events.run_counts[run];
  if (cube_index == msprof::kNone && vector_index == msprof::kNone) return false;
  const msprof::CoreCounts& cube = cube_index == msprof::kNone ? kIdle : events.counts[cube_index];
  const bool is_mixed = cube_index != msprof::kNone && vector_index != msprof::kNone;
  const bool cube_is_second = is_mixed && detail.task_type == msprof::kMixedVectorTask;
  AddValues(cube_, cube, cube_is_second ? detail.mix_block_count : detail.block_count, values);
  if (has_vector_cores_) {
    AddValues(vector_, vector_index == msprof::kNone ? kIdle : events.counts[vector_index],
              is_mixed && !cube_is_second ? detail.mix_block_count : detail.block_count, values);
  }
  const auto cycles = static_cast<double>(cube.cycles);
  if (has_memory_bound_) {
    const auto ratio = [&](Counters pipe) {
      return RoundTo(Divide(Sum(cube, pipe), cycles), 1000);
    };
    values.push_back(Divide(ratio(cube_.loads), std::max(ratio(cube_.vector), ratio(cube_.cube))));
  }
  if (has_utilization_) {
    const double duration_us = static_cast<double>(device.runs[run].duration_ns) / 1000;
    values.push_back(100 * Divide(cycles, events.cube.megahertz * cube_.count * duration_us));
  }
  return true;
}

std::vector<std::string> NotesOnCounters(const msprof::Capture& capture) {
  std::set<std::string> notes;
  for (const msprof::Device& device : capture.devices) {
    const msprof::CoreSetup& setup = device.events.cube;
    if (!device.events.counts.empty() && PipesOf(setup).empty()) {
      notes.insert(
          fmt::format("The counters of `{}` are exported as raw counts.", setup.metric_set));
    } else if (!setup.metric_set.empty() && setup.events.empty()) {
      notes.insert("Counters that were sampled by time, not by task, are not decoded.");
    }
  }
  return {notes.begin(), notes.end()};
}

}  // namespace opblame::exporting
