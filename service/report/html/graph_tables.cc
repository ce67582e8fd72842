#include "service/report/html/graph_tables.h"

#include <set>

namespace opblame::html {
namespace {

std::string_view NameOf(trace::NodeKind kind) {
  if (kind == trace::NodeKind::kSourceLine) return "line";
  if (kind == trace::NodeKind::kStatement) return "statement";
  return kind == trace::NodeKind::kOperator ? "operator" : "kernel";
}

}  // namespace

GraphTables::GraphTables(const trace::Graph& graph, std::span<const trace::NodeId> kernels)
    : graph_(graph), rows_(graph.node_count(), kNoRow) {
  std::set<std::string_view> models;
  for (const trace::NodeId kernel : kernels) {
    Take(kernel);
    models.insert(graph.node(kernel).scope.model);
  }
  // A statement such as a graph break leads to no kernel, but explains those around it.
  for (trace::NodeId id = 0; id < graph.node_count(); ++id) {
    if (graph.kind(id) == trace::NodeKind::kStatement &&
        models.contains(graph.node(id).scope.model))
      Take(id);
  }
  // The list grows on the way, so this reaches every ancestor.
  for (size_t next = 0; next < nodes_.size();) {
    for (const trace::StepId id : graph.StepsInto(nodes_[next++])) Take(graph.step(id).from);
  }
}

int64_t GraphTables::Find(const Places& places, const Place& place) {
  const auto found = places.find(place);
  return found == places.end() ? kNoRow : found->second;
}

void GraphTables::Take(trace::NodeId id) {
  if (rows_[id] != kNoRow) return;
  rows_[id] = std::ssize(nodes_);
  nodes_.push_back(id);
  const trace::NodeKind kind = graph_.kind(id);
  if (kind != trace::NodeKind::kSourceLine && kind != trace::NodeKind::kStatement) return;
  const trace::Node node = graph_.node(id);
  (kind == trace::NodeKind::kSourceLine ? lines_ : statements_)
      .try_emplace({node.file, node.line}, rows_[id]);
}

void GraphTables::Write(Strings& strings, Json& json) const {
  // A run may have several nodes for one line. The first stands for them all.
  const auto end_of_step = [&](trace::NodeId id) {
    if (graph_.kind(id) != trace::NodeKind::kSourceLine) return rows_[id];
    const trace::Node node = graph_.node(id);
    return LineAt({node.file, node.line});
  };
  Table nodes = {"kind", "name", "type", "model", "compilation"};
  Table steps = {"from", "to", "pass", "isInferred"};
  for (const trace::NodeId id : nodes_) {
    const trace::Node node = graph_.node(id);
    nodes.Add(strings(NameOf(node.kind)), strings(node.text), strings(node.op_type),
              strings(node.scope.model), strings(node.scope.compilation));
    for (const trace::StepId into : graph_.StepsInto(id)) {
      const trace::Step step = graph_.step(into);
      steps.Add(end_of_step(step.from), end_of_step(id), strings(step.pass),
                step.evidence == trace::Evidence::kInferred);
    }
  }
  nodes.Write(json.Key("nodes"));
  steps.Write(json.Key("steps"));
}

}  // namespace opblame::html
