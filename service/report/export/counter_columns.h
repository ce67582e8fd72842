// From what a core counted to the vendor's columns: how long each of its pipes was busy.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "service/report/export/tasks.h"

namespace opblame::exporting {

class CounterColumns {
 public:
  CounterColumns(const msprof::Chip& chip, const msprof::DeviceEvents& device);

  const std::vector<std::string>& names() const { return names_; }

  // A value for each name. False, with none, if the run counted nothing.
  bool Compute(const msprof::Device& device, size_t run, const msprof::LaunchDetail& detail,
               std::vector<double>& values) const;

 private:
  // A set bit for each of the core's eight counters that is in a sum.
  using Counters = uint8_t;

  struct Core {
    std::vector<Counters> pipes;
    std::vector<Counters> raw;  // Of a metric set that is not decoded.
    Counters cache_requests = 0, cache_misses = 0;
    Counters vector = 0, cube = 0, loads = 0;
    int count = 0;
    size_t column_count = 0;
  };

  Core AddCore(const msprof::CoreSetup& setup, const std::string& prefix);
  void AddValues(const Core& core, const msprof::CoreCounts& counts, uint32_t block_count,
                 std::vector<double>& values) const;

  const bool has_vector_cores_;
  std::vector<std::string> names_;
  Core cube_;
  Core vector_;
  bool has_memory_bound_ = false;
  bool has_utilization_ = false;
};

}  // namespace opblame::exporting
