// A run, narrowed to the model and ranks that a request asks for.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "opblame/v1/common.pb.h"
#include "opblame/v1/kernels.pb.h"
#include "service/run/run.h"

namespace opblame::api {

class Selection {
 public:
  // An empty `model` or `ranks` means all. One that the run lacks is NOT_FOUND.
  static absl::StatusOr<Selection> Of(const Run& run, std::string_view model,
                                      std::span<const int32_t> ranks);

  template <typename Request>
  static absl::StatusOr<Selection> Of(const Run& run, const Request& request) {
    return Of(run, request.model(),
              {request.ranks().data(), static_cast<size_t>(request.ranks_size())});
  }

  const trace::Graph& graph() const { return run_->graph; }
  bool HasRank(int32_t rank) const { return ranks_.empty() || ranks_.contains(rank); }
  bool IsInModel(trace::NodeId id) const {
    return model_.empty() || graph().node(id).scope.model == model_;
  }

  // The kernels of the model, without those that ran only on other ranks.
  const std::vector<trace::NodeId>& kernels() const { return kernels_; }

  // These count the selected ranks.
  const Timing& TimingOf(trace::NodeId id) const { return timings_[id]; }
  int64_t all_models_ns() const { return all_models_ns_; }

  Memory MemoryOf(trace::NodeId kernel) const;

  // The order of every list of nodes: by time, then model, then name.
  bool Precedes(trace::NodeId a, trace::NodeId b) const;

  v1::Kernel Describe(trace::NodeId kernel) const;
  v1::InputSummary DescribeInput() const;

 private:
  const Run* run_ = nullptr;
  std::string model_;
  std::set<int32_t> ranks_;
  std::vector<trace::NodeId> kernels_;
  std::vector<Timing> timings_;  // For each node.
  int64_t all_models_ns_ = 0;
};

// The names of the run's models.
std::set<std::string_view> ModelsOf(const Run& run);

}  // namespace opblame::api
