#include "service/api/selection.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "service/api/messages.h"
#include "service/status_macros.h"
#include "service/report/views/words.h"
#include "trace/blame.h"

namespace opblame::api {
namespace {

using trace::NodeId;

absl::Status NoSuch(std::string_view noun, std::string_view wanted,
                    std::vector<std::string_view> known) {
  return absl::NotFoundError(
      fmt::format("there is no {} {}; the input has {}", noun, wanted,
                  known.empty() ? "none" : views::ListWithin(std::move(known), 300)));
}

absl::Status CheckModel(const Run& run, std::string_view model) {
  if (model.empty()) return absl::OkStatus();
  const std::set<std::string_view> models = ModelsOf(run);
  if (models.contains(model)) return absl::OkStatus();
  return NoSuch("model", fmt::format("`{}`", model), {models.begin(), models.end()});
}

absl::Status CheckRank(const Run& run, int32_t number) {
  if (std::ranges::binary_search(run.ranks, number, {}, &Rank::number)) return absl::OkStatus();
  std::vector<std::string> numbers;
  numbers.reserve(run.ranks.size());
  for (const Rank& rank : run.ranks) numbers.push_back(fmt::format("rank {}", rank.number));
  return NoSuch("rank", std::to_string(number), {numbers.begin(), numbers.end()});
}

}  // namespace

absl::StatusOr<Selection> Selection::Of(const Run& run, std::string_view model,
                                        std::span<const int32_t> ranks) {
  RETURN_IF_ERROR(CheckModel(run, model));
  for (const int32_t rank : ranks) RETURN_IF_ERROR(CheckRank(run, rank));
  Selection selection;
  selection.run_ = &run;
  selection.model_ = model;
  selection.ranks_ = {ranks.begin(), ranks.end()};
  selection.timings_.resize(run.graph.node_count());
  std::vector<bool> ran_anywhere(run.graph.node_count());
  for (const KernelStats& stats : run.stats) {
    ran_anywhere[stats.kernel] = true;
    if (!selection.HasRank(stats.rank)) continue;
    selection.timings_[stats.kernel].Add(stats.timing);
    selection.all_models_ns_ += stats.timing.total_ns;
  }
  for (NodeId id = 0; id < run.graph.node_count(); ++id) {
    if (run.graph.kind(id) == trace::NodeKind::kKernel && selection.IsInModel(id) &&
        (selection.timings_[id].run_count > 0 || !ran_anywhere[id])) {
      selection.kernels_.push_back(id);
    }
  }
  return selection;
}

Memory Selection::MemoryOf(NodeId kernel) const {
  const auto found = run_->memory.find(kernel);
  return found == run_->memory.end() ? Memory() : found->second;
}

bool Selection::Precedes(NodeId a, NodeId b) const {
  if (timings_[a].total_ns != timings_[b].total_ns)
    return timings_[a].total_ns > timings_[b].total_ns;
  const trace::Node first = graph().node(a);
  const trace::Node second = graph().node(b);
  // The graph keeps each text once, so equal ones need not be read.
  for (const auto& [left, right] :
       {std::pair(first.scope.model, second.scope.model), std::pair(first.text, second.text)}) {
    if (left.data() == right.data() && left.size() == right.size()) continue;
    if (const int order = left.compare(right); order != 0) return order < 0;
  }
  return a < b;
}

v1::Kernel Selection::Describe(NodeId kernel) const {
  const trace::Node node = graph().node(kernel);
  v1::Kernel message;
  message.set_node_id(kernel);
  message.set_name(std::string(node.text));
  message.set_op_type(std::string(node.op_type));
  message.set_model(std::string(node.scope.model));
  message.set_compilation(std::string(node.scope.compilation));
  message.set_role(ToMessage(node.role));
  for (const NodeId member : MembersOf(graph(), kernel))
    message.add_members(std::string(graph().node(member).text));
  for (const NodeId line : trace::OriginLines(graph(), kernel))
    *message.add_sources() = SourceOf(graph().node(line));
  message.set_run_count(timings_[kernel].run_count);
  message.set_total_ns(timings_[kernel].total_ns);
  message.set_min_ns(timings_[kernel].min_ns);
  message.set_max_ns(timings_[kernel].max_ns);
  *message.mutable_memory() = ToMessage(MemoryOf(kernel));
  return message;
}

v1::InputSummary Selection::DescribeInput() const {
  v1::InputSummary input;
  input.set_format(run_->format);
  std::set<std::string> chips;
  for (const Rank& rank : run_->ranks) {
    if (!HasRank(rank.number)) continue;
    input.set_rank_count(input.rank_count() + 1);
    input.set_unjoined_ns(input.unjoined_ns() + rank.unjoined_ns);
    if (!rank.chip.empty()) chips.insert(rank.chip);
  }
  input.mutable_chips()->Add(chips.begin(), chips.end());
  input.mutable_notes()->Add(run_->notes.begin(), run_->notes.end());
  return input;
}

std::set<std::string_view> ModelsOf(const Run& run) {
  std::set<std::string_view> models;
  for (NodeId id = 0; id < run.graph.node_count(); ++id)
    models.insert(run.graph.node(id).scope.model);
  models.erase("");
  return models;
}

}  // namespace opblame::api
