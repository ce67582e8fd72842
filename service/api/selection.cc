#include "service/api/selection.h"

#include <set>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "service/api/messages.h"
#include "service/report/views/words.h"
#include "trace/attribution.h"

namespace opblame::api {
namespace {

absl::Status NoSuch(std::string_view noun, std::string_view wanted,
                    std::vector<std::string_view> known) {
  return absl::NotFoundError(
      fmt::format("there is no {} {}; the input has {}", noun, wanted,
                  known.empty() ? "none" : views::ListWithin(std::move(known), 300)));
}

absl::Status CheckModel(const trace::Run& run, std::string_view model) {
  if (model.empty()) return absl::OkStatus();
  const std::set<std::string_view> models = ModelsOf(run);
  if (models.contains(model)) return absl::OkStatus();
  return NoSuch("model", fmt::format("`{}`", model), {models.begin(), models.end()});
}

absl::Status CheckRank(const trace::Run& run, int32_t number) {
  if (run.FindRank(number) != nullptr) return absl::OkStatus();
  std::vector<std::string> numbers;
  numbers.reserve(run.ranks.size());
  for (const trace::Rank& rank : run.ranks) numbers.push_back(fmt::format("rank {}", rank.number));
  return NoSuch("rank", std::to_string(number), {numbers.begin(), numbers.end()});
}

}  // namespace

absl::StatusOr<trace::Selection> Select(const trace::Run& run, trace::Filter filter) {
  RETURN_IF_ERROR(CheckModel(run, filter.model));
  for (const int32_t rank : filter.ranks) RETURN_IF_ERROR(CheckRank(run, rank));
  return trace::Selection(run, std::move(filter));
}

absl::Status SetLabels(v1::Activity activity, v1::Phase phase, trace::Filter& filter) {
  if (!v1::Activity_IsValid(activity) || !v1::Phase_IsValid(phase))
    return absl::InvalidArgumentError("`activity` or `phase` is not one that this opblame knows");
  if (activity != v1::ACTIVITY_UNSPECIFIED)
    filter.activity = static_cast<trace::Activity>(activity - 1);
  if (activity == v1::ACTIVITY_ALL) filter.activity.reset();
  if (phase != v1::PHASE_UNSPECIFIED) filter.phase = static_cast<trace::Phase>(phase);
  return absl::OkStatus();
}

absl::Status CheckStepCount(int32_t count) {
  return count < 0 ? absl::InvalidArgumentError("`step_count` must not be negative")
                   : absl::OkStatus();
}

v1::Kernel DescribeKernel(const trace::Selection& selection, trace::NodeId kernel) {
  const trace::Graph& graph = selection.graph();
  const trace::Node node = graph.node(kernel);
  v1::Kernel message;
  message.set_node_id(kernel);
  message.set_name(std::string(node.text));
  message.set_op_type(std::string(node.op_type));
  message.set_model(std::string(node.scope.model));
  message.set_compilation(std::string(node.scope.compilation));
  message.set_role(ToMessage(node.role));
  for (const trace::NodeId member : MembersOf(graph, kernel))
    message.add_members(std::string(graph.node(member).text));
  for (const trace::NodeId line : OriginLines(graph, kernel))
    *message.add_sources() = SourceOf(graph.node(line));
  const trace::Durations& time = selection.TimeOf(kernel);
  message.set_run_count(time.count);
  message.set_total_ns(time.total_ns);
  message.set_min_ns(time.min_ns);
  message.set_max_ns(time.max_ns);
  *message.mutable_memory() = ToMessage(selection.run().MemoryOf(kernel));
  return message;
}

v1::InputSummary DescribeInput(const trace::Selection& selection, int64_t given_step_count) {
  v1::InputSummary input;
  input.set_format(selection.run().format);
  input.set_rank_count(static_cast<int32_t>(selection.ranks().size()));
  std::set<std::string> chips;
  for (const trace::Rank* rank : selection.ranks()) {
    input.set_unjoined_ns(input.unjoined_ns() + rank->unjoined_ns);
    if (!rank->chip.empty()) chips.insert(rank->chip);
  }
  input.mutable_chips()->Add(chips.begin(), chips.end());
  input.mutable_notes()->Add(selection.run().notes.begin(), selection.run().notes.end());
  const trace::StepCount steps = CountSteps(selection.ranks(), given_step_count);
  input.set_step_count(steps.most);
  input.set_step_source(ToMessage(steps.source));
  input.set_before_recording_ns(selection.before_recording_ns());
  return input;
}

}  // namespace opblame::api
