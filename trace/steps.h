// Where a profile's steps begin and end. How often kernels ran never decides: layers repeat too.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trace/run.h"

namespace opblame::trace {

struct Interval {
  int64_t start_ns = 0;
  int64_t end_ns = 0;

  bool operator==(const Interval&) const = default;
};

// Work belongs to the step in which it was launched.
struct StepPlan {
  StepSource source = StepSource::kWholeProfile;
  std::vector<Interval> steps;  // In order, and apart. Empty for the whole profile.
  bool takes_in_all = false;    // Work before the first step or after the last is theirs.
};

// The steps that the input marks, in any order. A mark within another is none.
StepPlan MarkedSteps(std::vector<Interval> marks);

// One call of a range, module or program that no other holds.
struct OutermostCall {
  uint64_t callee = 0;  // The same for each call of one thing.
  Interval time;
};

// A step starts with each call of the thing that is called least often, of those that take a fair
// part of the time. Such steps take in all work, since that between calls is theirs too. If that
// thing is called once, the plan is the whole profile.
StepPlan RepeatedSteps(std::span<const OutermostCall> calls,
                       StepSource source = StepSource::kRepeats);

// If there are some passes but fewer than `plan` has steps, a step ends with each pass instead.
StepPlan WithinPasses(StepPlan plan, std::vector<int64_t> pass_ends);

}  // namespace opblame::trace
