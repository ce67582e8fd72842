#include "service/api/diff_kernels.h"

#include <algorithm>
#include <vector>

#include "service/api/messages.h"
#include "trace/attribution.h"

namespace opblame::api {
namespace {

void AddFacts(const trace::Graph& graph, trace::NodeId id, v1::DiffOperator& message) {
  const trace::Node node = graph.node(id);
  message.set_name(std::string(node.text));
  message.set_op_type(std::string(node.op_type));
  message.set_module(std::string(node.scope.module));
  if (node.line > 0) *message.mutable_source() = SourceOf(node);
  for (const trace::StepId step : graph.StepsInto(id)) {
    const trace::Node line = graph.node(graph.step(step).from);
    if (line.kind != trace::NodeKind::kSourceLine) continue;
    *message.mutable_source() = SourceOf(line);
    message.set_code(std::string(line.text));
    break;
  }
}

void AddFacts(const trace::Graph& graph, trace::NodeId id, v1::DiffKernel& message) {
  const trace::Node node = graph.node(id);
  message.set_op_type(std::string(node.op_type));
  message.set_model(std::string(node.scope.model));
  message.set_compilation(std::string(node.scope.compilation));
  message.set_role(ToMessage(node.role));
  for (const trace::NodeId member : MembersOf(graph, id))
    message.add_members(std::string(graph.node(member).text));
  for (const trace::NodeId line : trace::OriginLines(graph, id))
    *message.add_sources() = SourceOf(graph.node(line));
}

}  // namespace

v1::DiffKernel KernelDescriber::Describe(int side, uint32_t kernel) {
  const trace::Comparison::Half& half = comparison_.halves[side];
  const trace::Outline::Kernel& outline = half.outline->kernels[kernel];
  v1::DiffKernel message;
  message.set_name(half.NameOf(kernel));
  std::vector<uint32_t> operators = outline.operators;
  std::ranges::stable_sort(operators, {},
                           [&](uint32_t op) { return half.outline->operators[op].node; });
  for (const uint32_t op : operators) *message.add_operators() = DescribeOperator(side, op);
  if (half.side->run != nullptr) {
    AddFacts(half.side->run->graph, outline.node, message);
    return message;
  }
  const auto end_of = [](const trace::Outline::Model& model) { return model.kernels.end; };
  message.set_model(
      std::string(std::ranges::upper_bound(half.outline->models, kernel, {}, end_of)->name));
  message.set_op_type(outline.inserted_as);
  if (outline.is_inserted()) message.set_role(v1::KERNEL_ROLE_INSERTED);
  return message;
}

v1::DiffOperator KernelDescriber::DescribeOperator(int side, uint32_t op) {
  const trace::Comparison::Half& own = comparison_.halves[side];
  const trace::Comparison::Half& other = comparison_.halves[1 - side];
  const uint32_t partner = comparison_.PartnersOf(side)[op];
  v1::DiffOperator message;
  message.set_match_key(std::string(own.outline->operators[op].key));
  message.set_name(message.match_key());
  message.set_in_both_runs(partner != trace::kNoPartner);
  const auto identity =
      side == 1 && message.in_both_runs() ? std::pair(0, partner) : std::pair(side, op);
  message.set_index(indices_.try_emplace(identity, indices_.size()).first->second);
  if (own.side->run != nullptr) {
    AddFacts(own.side->run->graph, own.outline->operators[op].node, message);
  } else if (other.side->run != nullptr && message.in_both_runs()) {
    AddFacts(other.side->run->graph, other.outline->operators[partner].node, message);
  }
  return message;
}

}  // namespace opblame::api
