// The changes of structure between two sides, over all ranks: their costs, order and groups.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "trace/comparison.h"

namespace opblame::trace {

struct Occurrence {
  const Comparison* comparison;
  const Change* change;
};

// The time of a step, as a mean over ranks. Several changes on the same ranks add up.
class StepCost {
 public:
  void Add(const Comparison& comparison, int side, uint32_t kernel);
  void Add(const Occurrence& occurrence);

  int64_t ns(int side) const;
  // Zero unless both sides have times.
  int64_t delta_ns() const { return has_both_times_ ? ns(1) - ns(0) : 0; }
  std::vector<int32_t> Ranks() const;

 private:
  std::set<const Comparison*> comparisons_;
  std::array<long double, 2> sums_ = {};
  long double rank_count_ = 0;
  bool has_both_times_ = false;
};

// One change, on all the ranks that have it under the same names.
struct Finding {
  struct KernelCost {
    Durations time;
    int64_t step_ns = 0;
  };

  const Change& change() const { return *occurrences[0].change; }
  const Comparison& comparison() const { return *occurrences[0].comparison; }
  // The side that it is best shown by.
  int main_side() const { return change().after.empty() ? 0 : 1; }
  bool is_inserted() const;
  // `position` is among the change's kernels of that side.
  KernelCost CostOf(int side, size_t position) const;

  absl::InlinedVector<Occurrence, 1> occurrences;
  StepCost cost;
  size_t group = 0;
};

// Findings that are alike but for numbers in their names, as in repeated layers.
struct FindingGroup {
  std::vector<size_t> findings;
  StepCost cost;
};

// Every list has the largest difference first.
struct Findings {
  std::vector<Finding> findings;
  std::vector<FindingGroup> groups;
  StepCost cost;
  int64_t ignored_count = 0;
};

// The result points into `comparisons`.
Findings ListFindings(std::span<const Comparison> comparisons, bool ignore_inserted);

}  // namespace opblame::trace
