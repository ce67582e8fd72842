#include "service/ingest/inductor.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "parser/inductor/join.h"
#include "service/ingest/builder.h"
#include "service/status_macros.h"

namespace opblame::ingest {
namespace {

namespace inductor = parser::inductor;
using trace::Evidence;
using trace::NodeId;
using trace::NodeKind;
using trace::Role;

// "Triton" or "C++" for a kernel that Inductor wrote, and empty for a call to a library.
std::string_view LanguageOf(std::string_view name) {
  if (name.starts_with("triton_")) return "Triton";
  return name.starts_with("cpp_") ? "C++" : "";
}

std::string_view WithoutCounters(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789:_") + 1);
}

// Adds one compiled graph: line, pre-grad node, post-grad node, kernel.
class GraphImporter {
 public:
  GraphImporter(const inductor::Graph& graph, std::string_view model, Builder& builder)
      : graph_(graph),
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
    return builder_.LineAt(source.file, source.line, source.code);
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
  const std::string_view model_;
  const std::string compilation_;
  Builder& builder_;
  std::vector<NodeId> pre_grad_;
  std::vector<NodeId> post_grad_;
  std::map<std::tuple<std::string_view, int32_t, std::string_view>, NodeId> stand_ins_;
};

class Importer {
 public:
  absl::StatusOr<Run> Read(std::span<const parser::File> files) && {
    const std::vector<parser::File> logs = FilesThat(inductor::IsLog, files);
    const std::vector<parser::File> traces = FilesThat(inductor::IsKinetoTrace, files);
    ASSIGN_OR_RETURN(log_, inductor::ReadLogs(logs, builder_.run().problems));
    AddLog(logs.empty() ? "" : logs[0].name(), traces.empty());
    int32_t next_rank = 0;
    for (const parser::File& file : traces) {
      ASSIGN_OR_RETURN(const inductor::Trace trace,
                       inductor::ReadKinetoTrace(file, builder_.run().problems));
      AddTrace(trace, trace.rank ? *trace.rank : next_rank++);
    }
    AddNotes(!traces.empty());
    return std::move(builder_).Finish(files[0].name());
  }

 private:
  void AddLog(std::string_view file, bool with_ranks) {
    for (const inductor::Graph& graph : log_.graphs) {
      kernels_.push_back(GraphImporter(graph, log_.model, builder_).Run());
      has_kernels_ |= !graph.kernels.empty();
      if (!with_ranks) continue;
      for (const int32_t rank : graph.ranks) builder_.RankNumbered(rank).source = file;
    }
    for (const inductor::GraphBreak& cause : log_.breaks) {
      const NodeId line = builder_.LineAt(cause.file, cause.line, "");
      const NodeId statement = builder_.AddNode({.kind = NodeKind::kStatement,
                                                 .text = cause.reason,
                                                 .op_type = kGraphBreak,
                                                 .scope = {log_.model, cause.compile_id},
                                                 .match_key = cause.reason,
                                                 .file = cause.file,
                                                 .line = cause.line});
      builder_.AddStep(line, statement, "Dynamo");
    }
  }

  void AddTrace(const inductor::Trace& trace, int32_t number) {
    Rank& rank = builder_.RankNumbered(number);
    std::tie(rank.source, rank.host, rank.chip) = std::tie(trace.file, trace.host, trace.chip);
    const inductor::Times times = Join(log_, trace, builder_.run().problems);
    for (const inductor::KernelTime& time : times.kernels) {
      builder_.AddTime(kernels_[time.graph][time.kernel], number, time.ns);
    }
    for (const inductor::OtherTime& time : times.others) {
      builder_.AddTime(KernelOf(time), number, time.ns);
      has_eager_time_ |= time.compile_id.empty();
    }
  }

  // Beside a log, it is unattributed. Without one, the operator that launched it is all there is.
  NodeId KernelOf(const inductor::OtherTime& time) {
    const auto [found, is_new] = other_kernels_.try_emplace({time.compile_id, time.op, time.name});
    if (!is_new) return found->second;
    const bool has_origin = !has_kernels_ && !time.op.empty();
    Role role = time.is_generated ? Role::kFusion : Role::kSingle;
    if (!has_origin) role = Role::kUnknown;
    const NodeId kernel = builder_.AddNode({NodeKind::kKernel,
                                            time.name,
                                            time.is_generated ? LanguageOf(time.op) : time.op,
                                            role,
                                            {log_.model, time.compile_id},
                                            WithoutCounters(time.name)});
    if (has_origin) builder_.AddStep(OperatorNamed(time.op), kernel, "launch");
    return found->second = kernel;
  }

  NodeId OperatorNamed(const std::string& name) {
    const auto [found, is_new] = operators_.try_emplace(name);
    if (is_new) {
      found->second = builder_.AddNode({.kind = NodeKind::kOperator,
                                        .text = name,
                                        .scope = {log_.model},
                                        .match_key = WithoutCounters(name)});
    }
    return found->second;
  }

  void AddNotes(bool has_trace) {
    std::vector<std::string>& notes = builder_.run().notes;
    if (!has_trace) {
      notes.emplace_back(
          "There are no times: add the file from torch.profiler's export_chrome_trace().");
    }
    if (!has_kernels_) {
      notes.emplace_back(
          "For source lines, add the log from a run with TORCH_TRACE=DIR INDUCTOR_PROVENANCE=1.");
    } else if (has_eager_time_) {
      notes.emplace_back(
          "Some kernels ran outside compiled graphs; TORCH_TRACE covers only what is under "
          "torch.compile.");
    }
    const bool lacks_members = std::ranges::any_of(log_.graphs, [](const inductor::Graph& graph) {
      return graph.backward && !graph.kernels.empty() && graph.post_grad.empty();
    });
    if (lacks_members) {
      notes.emplace_back(
          "Backward kernels have lines but no nodes; to record those, set "
          "torch._functorch.config.force_non_lazy_backward_lowering = True.");
    }
  }

  Builder builder_;
  inductor::Log log_;
  std::vector<std::vector<NodeId>> kernels_;  // By graph.
  std::map<std::tuple<std::string, std::string, std::string>, NodeId> other_kernels_;
  std::map<std::string, NodeId> operators_;
  bool has_kernels_ = false;  // In the log.
  bool has_eager_time_ = false;
};

bool IsPyTorchFile(const parser::File& file) {
  return inductor::IsKinetoTrace(file) || inductor::IsLog(file);
}

}  // namespace

const Format kInductor = {
    "inductor", "a TORCH_TRACE log or a torch.profiler trace",
    [](std::span<const parser::File> files) { return FilesThat(IsPyTorchFile, files); },
    [](std::span<const parser::File> files) { return Importer().Read(files); }};

}  // namespace opblame::ingest
