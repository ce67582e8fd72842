// web/run_model.js reads the rows that are written here.
#include "service/report/html/run_page.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <unordered_map>

#include "service/report/html/assets.h"
#include "service/report/html/json.h"
#include "service/report/html/page.h"
#include "trace/attribution.h"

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
  explicit Writer(const report::Picture& picture)
      : picture_(picture),
        graph_(picture.selection.graph()),
        kernels_(picture.selection.kernels()) {
    std::ranges::sort(kernels_,
                      [&](NodeId a, NodeId b) { return picture.selection.Precedes(a, b); });
  }

  RunPage Run() && {
    WriteInput(picture_.input, json_.Open('{').Key("input"));
    WriteProblems(picture_.problems, json_.Key("problems"));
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
  int64_t NumberOrNone(NodeId id) { return id == trace::kNoNode ? -1 : nodes_(id); }

  void WriteKernels() {
    json_.Key("kernels").Open('[');
    for (const NodeId id : kernels_) {
      const trace::Durations& time = picture_.selection.TimeOf(id);
      json_.Row(nodes_(id), strings_(report::NameOf(graph_.node(id).role)), time.count,
                time.total_ns, time.min_ns, time.max_ns,
                picture_.selection.run().MemoryOf(id).total_bytes);
    }
    json_.Close(']');
  }

  void WriteShares() {
    json_.Key("shares").Open('[');
    const std::vector<trace::Cost> costs = CostsOf(picture_.selection);
    for (const NodeId kernel : kernels_) {
      for (const trace::Cost& cost :
           std::ranges::equal_range(costs, kernel, {}, &trace::Cost::kernel)) {
        for (const trace::Share& share : attribution_.Split(cost)) {
          const std::vector<std::string_view> modules = trace::ModulesAround(share.module);
          const int64_t line = NumberOrNone(share.line);
          json_.Row(nodes_(kernel), line, NumberOrNone(share.op),
                    strings_(modules.empty() ? "" : modules.back()), share.ns,
                    &cost - costs.data());
        }
      }
    }
    json_.Close(']');
  }

  // A statement such as a graph break leads to no kernel, but explains those around it.
  void NameStatements() {
    std::set<std::string_view> models;
    for (const NodeId kernel : kernels_) models.insert(graph_.node(kernel).scope.model);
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

  const report::Picture& picture_;
  const trace::Graph& graph_;
  std::vector<NodeId> kernels_;  // Costliest first.
  trace::Attribution attribution_{graph_, picture_.selection.run().stacks};
  Json json_;
  Numbering<NodeId> nodes_;
  Numbering<std::string_view> strings_;
};

}  // namespace

RunPage MakeRunPage(const report::Picture& picture) { return Writer(picture).Run(); }

}  // namespace opblame::html
