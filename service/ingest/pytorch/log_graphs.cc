#include "service/ingest/pytorch/log_graphs.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "service/ingest/pytorch/functions.h"

namespace opblame::ingest::pytorch {
namespace {

namespace inductor = parser::inductor;
using trace::Evidence;
using trace::NodeId;
using trace::NodeKind;
using trace::Role;

// Adds one compiled graph: line, pre-grad node, post-grad node, kernel.
class GraphImporter {
 public:
  GraphImporter(const inductor::Graph& graph, std::string_view model, const FirstLines& first_lines,
                Builder& builder)
      : graph_(graph),
        first_lines_(first_lines),
        model_(model),
        compilation_(graph.compile_id + (graph.backward ? " backward" : "")),
        builder_(builder) {}

  // Returns the node of each kernel.
  std::vector<NodeId> Run() {
    for (const inductor::Node& node : graph_.pre_grad) {
      pre_grad_.push_back(
          AddOperator(node.name, node.op, node.source ? &*node.source : nullptr, "Dynamo"));
    }
    for (const inductor::Node& node : graph_.post_grad) post_grad_.push_back(AddPostGrad(node));
    std::vector<NodeId> kernels;
    kernels.reserve(graph_.kernels.size());
    for (const inductor::Kernel& kernel : graph_.kernels) kernels.push_back(AddKernel(kernel));
    return kernels;
  }

 private:
  // Text, and not numbers or node names, is what survives an edit elsewhere or a graph break.
  std::string MatchKey(const inductor::Source& source, std::string_view op) const {
    return fmt::format("{}{}{}{} [{}]", graph_.backward ? "backward of " : "", source.call_path,
                       source.call_path.empty() ? "" : ": ", source.code, op);
  }

  NodeId LineOf(const inductor::Source& source) {
    return builder_.LineAt(source.file, source.line, source.code, FunctionOf(source),
                           first_lines_.at({source.file, source.line}));
  }

  NodeId AddOperator(std::string_view name, std::string_view op, const inductor::Source* source,
                     std::string_view pass, Role role = Role::kUnknown) {
    trace::Node node = {NodeKind::kOperator,
                        name,
                        op,
                        role,
                        {model_, compilation_},
                        op.empty() ? WithoutCounters(name) : op};
    if (source == nullptr) return builder_.AddNode(node);
    const std::string key = MatchKey(*source, op);
    node.match_key = key;
    node.scope.module = source->module;
    node.file = source->file;
    node.line = source->line;
    const NodeId line = LineOf(*source);
    const NodeId id = builder_.AddNode(node);
    builder_.AddStep(line, id, pass, source->inferred ? Evidence::kInferred : Evidence::kRecorded);
    return id;
  }

  bool IsCompilersOwn(const inductor::Node& node) const {
    return node.parents.empty() && !node.source && !graph_.pre_grad.empty();
  }

  NodeId AddPostGrad(const inductor::Node& node) {
    const NodeId id =
        AddOperator(node.name, node.op, node.source ? &*node.source : nullptr, "AOTAutograd",
                    IsCompilersOwn(node) ? Role::kInserted : Role::kUnknown);
    for (const uint32_t parent : node.parents)
      builder_.AddStep(pre_grad_[parent], id, "AOTAutograd");
    return id;
  }

  Role RoleOf(const inductor::Kernel& kernel) const {
    const auto is_inserted = [&](uint32_t member) {
      return IsCompilersOwn(graph_.post_grad[member]);
    };
    if (kernel.other_sources.empty() && std::ranges::all_of(kernel.members, is_inserted)) {
      return kernel.members.empty() ? Role::kUnknown : Role::kInserted;
    }
    if (kernel.key.starts_with("extern_kernels.") || kernel.key.starts_with("torch.ops."))
      return Role::kSingle;
    return std::max(kernel.members.size(), kernel.other_sources.size()) > 1 ? Role::kFusion
                                                                            : Role::kRenamed;
  }

  NodeId AddKernel(const inductor::Kernel& kernel) {
    const NodeId id = builder_.AddNode({NodeKind::kKernel,
                                        kernel.key,
                                        LanguageOf(kernel.key),
                                        RoleOf(kernel),
                                        {model_, compilation_},
                                        WithoutCounters(kernel.key)});
    for (const uint32_t member : kernel.members)
      builder_.AddStep(post_grad_[member], id, "Inductor");
    for (const inductor::Source& source : kernel.other_sources) {
      if (kernel.members.empty()) {
        builder_.AddStep(StandInFor(source), id, "Inductor", Evidence::kInferred);
      } else {
        builder_.AddStep(LineOf(source), id, "stack trace");
      }
    }
    return id;
  }

  // Where the log gives a kernel's lines but not its nodes, one operator stands for each line's.
  NodeId StandInFor(const inductor::Source& source) {
    const auto [found, is_new] =
        stand_ins_.try_emplace({source.file, source.line, source.call_path});
    if (is_new) {
      found->second = AddOperator((graph_.backward ? "backward of " : "") + source.code, "",
                                  &source, "stack trace");
    }
    return found->second;
  }

  const inductor::Graph& graph_;
  const FirstLines& first_lines_;
  const std::string_view model_;
  const std::string compilation_;
  Builder& builder_;
  std::vector<NodeId> pre_grad_;
  std::vector<NodeId> post_grad_;
  std::map<std::tuple<std::string_view, int32_t, std::string_view>, NodeId> stand_ins_;
};

}  // namespace

std::string_view LanguageOf(std::string_view name) {
  if (name.starts_with("triton_")) return "Triton";
  return name.starts_with("cpp_") ? "C++" : "";
}

std::string_view WithoutCounters(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789:_") + 1);
}

std::vector<std::vector<NodeId>> AddLog(const inductor::Log& log, Builder& builder) {
  std::vector<std::vector<NodeId>> kernels;
  kernels.reserve(log.graphs.size());
  const FirstLines first_lines = FindFirstLines(log);
  for (const inductor::Graph& graph : log.graphs)
    kernels.push_back(GraphImporter(graph, log.model, first_lines, builder).Run());
  for (const inductor::GraphBreak& cause : log.breaks) {
    const NodeId line = builder.LineAt(cause.file, cause.line, "");
    const NodeId statement = builder.AddNode({.kind = NodeKind::kStatement,
                                              .text = cause.reason,
                                              .op_type = trace::kGraphBreak,
                                              .scope = {log.model, cause.compile_id},
                                              .match_key = cause.reason,
                                              .file = cause.file,
                                              .line = cause.line});
    builder.AddStep(line, statement, "Dynamo");
  }
  return kernels;
}

}  // namespace opblame::ingest::pytorch
