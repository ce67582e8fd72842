// Timed work to a rank's samples, steps, overlap and idle time. Every reader feeds this.
//
//   Aggregator aggregator(MarkedSteps({{0, 100}, {100, 200}}));
//   aggregator.Add({.start_ns = 10, .duration_ns = 30, .launch_ns = 5, .kernel = gemm});
//   Rank rank = std::move(aggregator).Finish();
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "trace/run.h"
#include "trace/steps.h"

namespace opblame::trace {

// One execution on a device, or on a CPU one call of an operator. Starts and ends must lie strictly
// within ±2^62, so that any difference fits.
struct Work {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  int64_t launch_ns = 0;    // On the clock of the steps.
  NodeId kernel = kNoNode;  // Without one, it only keeps the device busy.
  StackId stack = kEmptyStack;
  // If not 0, the parts of one call have the same number here, and count as one launch.
  uint32_t call = 0;
  uint32_t device = 0;
  Activity activity = Activity::kCompute;
  Phase phase = Phase::kUnknown;
  Launch launch = Launch::kOrdinary;
};

// Its memory follows the number of samples, and not of launches.
class Aggregator {
 public:
  explicit Aggregator(StepPlan plan);

  // A device's work must come in order of start.
  void Add(const Work& work);

  // Counts the work as time in which its device was busy, and in no sample.
  void Occupy(const Work& work);

  // Says that the device was watched for at least this long, so that it idled where it had no work.
  void Watch(uint32_t device, Interval time);

  // Sets the samples, steps and wall time. A marked step that launched nothing is not counted.
  Rank Finish() &&;

 private:
  // The length of a union of intervals.
  struct Cover {
    int64_t ns = 0;
    int64_t reached_ns = INT64_MIN;
  };
  struct Device {
    uint32_t id = 0;
    Interval watched = {INT64_MAX, INT64_MIN};
    std::array<Cover, 3> covers;  // By each activity together with those before it.
  };
  // The launch that a sample is in the middle of.
  struct OpenCall {
    uint32_t call = 0;
    int64_t ns = 0;
  };

  static constexpr size_t kNoStep = SIZE_MAX;
  static constexpr uint32_t kNone = UINT32_MAX;

  Device& Watched(uint32_t id, Interval time);
  size_t StepOf(const Work& work);
  uint32_t IndexOf(const Sample& sample);
  uint32_t FindOrAdd(const Sample& sample);
  void FinishSteps();

  StepPlan plan_;
  std::vector<bool> has_work_;   // By step.
  std::vector<size_t> columns_;  // Of each step in Rank::step_ns, or kNoStep.
  size_t last_step_ = 0;
  std::vector<Device> devices_;
  absl::flat_hash_map<uint32_t, size_t> device_indices_;
  size_t last_device_ = 0;
  Rank rank_;
  absl::flat_hash_map<uint32_t, OpenCall> open_calls_;  // By sample.
  // Most kernels have one sample, which this finds without hashing.
  std::vector<uint32_t> first_samples_;
  absl::flat_hash_map<decltype(Sample().key()), uint32_t> other_samples_;
};

}  // namespace opblame::trace
