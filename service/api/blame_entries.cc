#include "service/api/blame_entries.h"

#include <algorithm>
#include <cmath>

#include "service/api/messages.h"
#include "service/status_macros.h"

namespace opblame::api {

absl::StatusOr<std::optional<trace::BlameBy>> BlameByOf(v1::BlameBy by) {
  if (!v1::BlameBy_IsValid(by))
    return absl::InvalidArgumentError("`by` is not one that this opblame knows");
  return by == v1::BLAME_BY_UNSPECIFIED ? std::nullopt
                                        : std::optional(static_cast<trace::BlameBy>(by - 1));
}

absl::StatusOr<std::vector<std::string>> LibrariesOf(
    const google::protobuf::RepeatedPtrField<std::string>& names) {
  constexpr int kMaxLibraryCount = 1000;
  if (names.size() > kMaxLibraryCount)
    return absl::InvalidArgumentError("name at most 1,000 libraries");
  return std::vector(names.begin(), names.end());
}

absl::StatusOr<trace::Peaks> GivenPeaks(const v1::Peaks& given) {
  const trace::Peaks peaks = {given.f64_flops(), given.f32_flops(), given.tf32_flops(),
                              given.f16_flops(), given.f8_flops(),  given.memory_bytes()};
  for (const double peak : {peaks.f64, peaks.f32, peaks.tf32, peaks.f16, peaks.f8, peaks.memory}) {
    if (peak != 0 && (!std::isfinite(peak) || peak < 1))
      return absl::InvalidArgumentError("each of `peaks` must be 0, or a number from 1 up");
  }
  return peaks;
}

absl::StatusOr<trace::Peaks> PeaksFor(const trace::Selection& selection, const v1::Peaks& given) {
  ASSIGN_OR_RETURN(const trace::Peaks peaks, GivenPeaks(given));
  return PeaksOf(selection, peaks);
}

v1::Peaks ToMessage(const trace::Peaks& peaks) {
  v1::Peaks message;
  message.set_f64_flops(peaks.f64);
  message.set_f32_flops(peaks.f32);
  message.set_tf32_flops(peaks.tf32);
  message.set_f16_flops(peaks.f16);
  message.set_f8_flops(peaks.f8);
  message.set_memory_bytes(peaks.memory);
  return message;
}

v1::BlameEntry DescribeEntry(const trace::Graph& graph, trace::BlameBy by,
                             const trace::BlameEntry& entry) {
  v1::BlameEntry message;
  message.set_origin(entry.name);
  message.set_model(std::string(entry.model));
  message.set_exclusive_ns(entry.exclusive_ns);
  message.set_shared_ns(entry.shared_ns);
  message.set_estimated_ns(entry.estimated_ns);
  message.set_kernel_count(std::ssize(entry.kernels));
  message.set_is_function(entry.is_function);
  message.set_flops(entry.rates.flops());
  message.set_bytes(entry.rates.bytes());
  message.set_matmul_flops(entry.rates.matmul_flops());
  message.set_flops_rate(entry.rates.FlopsRate());
  message.set_bytes_rate(entry.rates.BytesRate());
  message.set_peak_share(entry.rates.PeakShare());
  if (message.peak_share() > 0)
    message.set_bound(entry.rates.is_compute_bound() ? v1::BOUND_COMPUTE : v1::BOUND_MEMORY);
  if (entry.costliest_kernel != trace::kNoNode)
    message.set_costliest_kernel(std::string(graph.node(entry.costliest_kernel).text));
  if (!entry.file.empty())
    *message.mutable_source() = SourceOf({.file = entry.file, .line = entry.line});
  if (entry.origin == trace::kNoNode ||
      (by != trace::BlameBy::kLine && by != trace::BlameBy::kOperator))
    return message;
  const trace::Node origin = graph.node(entry.origin);
  if (by == trace::BlameBy::kLine) {
    message.set_code(std::string(origin.text));
    message.set_function(std::string(origin.function));
    message.set_column(origin.column);
    message.set_end_column(origin.end_column);
  }
  message.set_op_type(std::string(origin.op_type));
  return message;
}

v1::Straggler DescribeStraggler(const trace::Graph& graph, const trace::Straggler& straggler) {
  const trace::Lag& lag = straggler.lag;
  v1::Straggler message;
  message.set_rank(lag.rank->number);
  message.set_host(lag.rank->host);
  message.set_total_ns(lag.total_ns);
  message.set_excess_ns(lag.total_ns - lag.expected_ns);
  if (lag.worst_excess_ns > 0) message.set_kernel(std::string(graph.node(lag.worst_kernel).text));
  message.set_kernel_excess_ns(lag.worst_excess_ns);
  message.set_host_excess_ns(straggler.host_excess_ns);
  message.set_step_excess_ns(straggler.excess_ns() / std::max<int64_t>(lag.rank->steps.count, 1));
  message.set_origin(straggler.origin);
  return message;
}

}  // namespace opblame::api
