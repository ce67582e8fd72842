// web/run_model.js reads the rows that are written here.
#include "service/report/html/run_page.h"

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>

#include "service/report/html/assets.h"
#include "service/report/html/json.h"
#include "service/report/html/page.h"

namespace opblame::html {
namespace {

using trace::NodeId;
using trace::NodeKind;

// Gives each distinct value a number, in order of first use.
template <typename Value>
class Numbering {
 public:
  int64_t operator()(Value value) {
    const auto [found, is_new] = numbers_.try_emplace(value, values_.size());
    if (is_new) values_.push_back(value);
    return found->second;
  }
  int64_t OrNone(std::optional<Value> value) { return value ? (*this)(*value) : -1; }

  const std::vector<Value>& values() const { return values_; }

 private:
  std::unordered_map<Value, int64_t> numbers_;
  std::vector<Value> values_;
};

std::string_view NameOf(NodeKind kind) {
  if (kind == NodeKind::kSourceLine) return "line";
  if (kind == NodeKind::kStatement) return "statement";
  return kind == NodeKind::kOperator ? "operator" : "kernel";
}

// The page gets only the nodes that it names, so one model's page says nothing of another.
class Writer {
 public:
  explicit Writer(const stacks::Profile& profile) : profile_(profile), graph_(*profile.graph) {}

  RunPage Run() && {
    WriteInput(profile_.input, json_.Open('{').Key("input"));
    WriteProblems(profile_.problems, json_.Key("problems"));
    WriteKernels();
    WriteShares();
    NameStatements();
    WriteSteps();
    WriteNodes();
    json_.Key("strings").List(strings_.values()).Close('}');
    RunPage page = {.text = Page({kRunBody, kRunStyle, kRunScript}, json_)};
    for (const NodeId id : nodes_.values()) {
      if (graph_.kind(id) == NodeKind::kSourceLine) page.lines.push_back(id);
    }
    return page;
  }

 private:
  void WriteKernels() {
    json_.Key("kernels").Open('[');
    for (const auto& [id, timing, memory_bytes] : profile_.kernels) {
      json_.Row(nodes_(id), strings_(stacks::NameOf(graph_.node(id).role)), timing.run_count,
                timing.total_ns, timing.min_ns, timing.max_ns, memory_bytes);
    }
    json_.Close(']');
  }

  void WriteShares() {
    json_.Key("shares").Open('[');
    for (const stacks::Kernel& kernel : profile_.kernels) {
      for (const stacks::Share& share : stacks::SharesOf(graph_, kernel)) {
        const std::vector<std::string_view> modules = stacks::ModulesOf(graph_, share);
        const int64_t line = nodes_.OrNone(share.line);
        json_.Row(nodes_(kernel.id), line, nodes_.OrNone(share.op),
                  strings_(modules.empty() ? "" : modules.back()), share.ns);
      }
    }
    json_.Close(']');
  }

  // A statement such as a graph break leads to no kernel, but explains those around it.
  void NameStatements() {
    std::set<std::string_view> models;
    for (const stacks::Kernel& kernel : profile_.kernels)
      models.insert(graph_.node(kernel.id).scope.model);
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      if (graph_.kind(id) == NodeKind::kStatement && models.contains(graph_.node(id).scope.model))
        nodes_(id);
    }
  }

  // Naming a step's origin adds it to the list, so this reaches every ancestor.
  void WriteSteps() {
    json_.Key("steps").Open('[');
    for (size_t to = 0; to < nodes_.values().size(); ++to) {
      for (const trace::StepId id : graph_.StepsInto(nodes_.values()[to])) {
        const trace::Step step = graph_.step(id);
        json_.Row(nodes_(step.from), to, strings_(step.pass),
                  step.evidence == trace::Evidence::kInferred);
      }
    }
    json_.Close(']');
  }

  void WriteNodes() {
    json_.Key("nodes").Open('[');
    for (const NodeId id : nodes_.values()) {
      const trace::Node node = graph_.node(id);
      json_.Open('[');
      for (const std::string_view text : {NameOf(node.kind), node.text, node.op_type,
                                          node.scope.model, node.scope.compilation, node.file}) {
        json_.Value(strings_(text));
      }
      json_.Value(node.line).Close(']');
    }
    json_.Close(']');
  }

  const stacks::Profile& profile_;
  const trace::Graph& graph_;
  Json json_;
  Numbering<NodeId> nodes_;
  Numbering<std::string_view> strings_;
};

}  // namespace

RunPage MakeRunPage(const stacks::Profile& profile) { return Writer(profile).Run(); }

}  // namespace opblame::html
