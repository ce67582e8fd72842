// op_statistic.csv and api_statistic.csv.
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "parser/msprof/enums.h"
#include "service/report/export/csv_table.h"
#include "service/report/export/tasks.h"

namespace opblame::exporting {
namespace {

// Of durations, in microseconds.
class Statistics {
 public:
  void Add(int64_t ns) {
    const double us = static_cast<double>(ns) / 1000;
    min_ = count_ == 0 ? us : std::min(min_, us);
    max_ = std::max(max_, us);
    if (count_++ == 0) first_ = us;
    total_ns_ += static_cast<double>(ns);
    squares_ += (us - first_) * (us - first_);
  }

  int64_t count() const { return count_; }
  Rounded total() const { return {total_ns_ / 1000}; }
  Rounded min() const { return {min_}; }
  Rounded max() const { return {max_}; }
  Rounded mean() const { return {total_ns_ / 1000 / static_cast<double>(count_)}; }

  // About the rounded mean, as the vendor has it.
  Rounded variance() const {
    const double shift = mean().value - first_;
    const double rounding = mean().value - std::round(mean().value * 1000) / 1000;
    return {std::max(0.0, squares_ / static_cast<double>(count_) - shift * shift) +
            rounding * rounding};
  }

 private:
  int64_t count_ = 0;
  double total_ns_ = 0, min_ = 0, max_ = 0;
  double first_ = 0, squares_ = 0;  // Squares are taken about the first, to keep their precision.
};

// A name, and a number that says what kind of thing it names.
using Key = std::pair<msprof::NameId, uint32_t>;
using Group = std::pair<Key, Statistics>;

class Groups {
 public:
  Statistics& operator[](Key key) {
    const auto [entry, is_new] =
        indices_.try_emplace(uint64_t{key.first} << 32 | key.second, groups_.size());
    return (is_new ? groups_.emplace_back(key, Statistics()) : groups_[entry->second]).second;
  }

  std::vector<Group> Sorted(const auto& order) && {
    std::ranges::sort(groups_, {}, order);
    return std::move(groups_);
  }

 private:
  absl::flat_hash_map<uint64_t, size_t> indices_;  // One word hashes quicker than a pair.
  std::vector<Group> groups_;
};

}  // namespace

absl::Status WriteOpStatistic(const msprof::Capture& capture, const Sink& sink) {
  CsvTable table(capture, sink, "op_statistic",
                 "Device_id,OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us),Max "
                 "Time(us),Ratio(%)",
                 0);
  for (const msprof::Device& device : capture.devices) {
    Groups groups;
    Statistics all;
    for (const msprof::TaskRun& run : device.runs) {
      const JoinedRun joined(capture, run);
      if (joined.launch.kind != msprof::LaunchKind::kCompute) continue;
      all.Add(run.duration_ns);
      if (joined.detail.op_type != 0)
        groups[{joined.detail.op_type, joined.detail.task_type}].Add(run.duration_ns);
    }
    for (const auto& [key, times] : std::move(groups).Sorted([&](const Group& group) {
           return std::tuple(-group.second.total().value, capture.names[group.first.first],
                             group.first.second);
         })) {
      const double share = all.total().value > 0 ? times.total().value / all.total().value : 0;
      table.Row() << device.id << ',' << Cell(capture.names[key.first]) << ','
                  << (key.second == msprof::kNone ? Cell("")
                                                  : NameOf(msprof::Enum::kTaskType, key.second))
                  << ',' << times.count() << ',' << times.total() << ',' << times.min() << ','
                  << times.mean() << ',' << times.max() << ',' << Rounded{100 * share} << '\n';
    }
  }
  return table.Close();
}

absl::Status WriteApiStatistic(const msprof::Capture& capture, const Sink& sink) {
  Groups groups;
  for (const msprof::ApiCall& call : capture.events.calls) {
    if (IsCollected(capture, call)) groups[{call.name, call.level}].Add(call.duration_ns);
  }
  CsvTable table(capture, sink, "api_statistic",
                 "Device_id,Level,API Name,Time(us),Count,Avg(us),Min(us),Max(us),Variance", 0);
  for (const auto& [key, times] : std::move(groups).Sorted([&](const Group& group) {
         return std::pair(capture.names[group.first.first], group.first.second);
       })) {
    // A model's load and runs are pairs of events, within the calls that are listed.
    if (key.second == msprof::kModelLevel) continue;
    table.Row() << "host," << NameOf(msprof::Enum::kLevel, key.second) << ','
                << Cell(capture.names[key.first]) << ',' << times.total() << ',' << times.count()
                << ',' << times.mean() << ',' << times.min() << ',' << times.max() << ','
                << times.variance() << '\n';
  }
  return table.Close();
}

}  // namespace opblame::exporting
