// From a request's filters to a selection, and from that to messages.
#pragma once

#include <cstdint>
#include <utility>

#include <absl/status/statusor.h>

#include "opblame/v1/common.pb.h"
#include "opblame/v1/kernels.pb.h"
#include "service/status_macros.h"
#include "trace/selection.h"

namespace opblame::api {

// A model or rank that the run lacks is NOT_FOUND.
absl::StatusOr<trace::Selection> Select(const trace::Run& run, trace::Filter filter);

absl::Status SetLabels(v1::Activity activity, v1::Phase phase, trace::Filter& filter);
absl::Status CheckStepCount(int32_t count);

template <typename Request>
trace::Filter FilterOf(const Request& request) {
  return {request.model(), {request.ranks().begin(), request.ranks().end()}};
}

// For a request that also has an activity, a phase and a step count.
template <typename Request>
absl::StatusOr<trace::Selection> SelectByLabels(const trace::Run& run, const Request& request) {
  trace::Filter filter = FilterOf(request);
  RETURN_IF_ERROR(SetLabels(request.activity(), request.phase(), filter));
  RETURN_IF_ERROR(CheckStepCount(request.step_count()));
  return Select(run, std::move(filter));
}

v1::Kernel DescribeKernel(const trace::Selection& selection, trace::NodeId kernel);
v1::InputSummary DescribeInput(const trace::Selection& selection, int64_t given_step_count = 0);

// What such a request's response says beside its total.
template <typename Request, typename Response>
void DescribeActivities(const trace::Selection& selection, const Request& request,
                        Response& response) {
  response.set_activity(request.activity() == v1::ACTIVITY_UNSPECIFIED ? v1::ACTIVITY_COMPUTE
                                                                       : request.activity());
  response.set_phase(request.phase());
  response.set_compute_ns(selection.NsOf(trace::Activity::kCompute));
  response.set_communication_ns(selection.NsOf(trace::Activity::kCommunication));
  response.set_copy_ns(selection.NsOf(trace::Activity::kCopy));
  response.set_idle_ns(selection.NsOf(trace::Activity::kIdle));
  *response.mutable_input() = DescribeInput(selection, request.step_count());
}

}  // namespace opblame::api
