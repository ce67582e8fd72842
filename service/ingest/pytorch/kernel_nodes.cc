#include "service/ingest/pytorch/kernel_nodes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "parser/inductor/kernel_names.h"
#include "service/ingest/pytorch/functions.h"
#include "service/ingest/pytorch/log_graphs.h"

namespace opblame::ingest::pytorch {

using parser::inductor::CommonName;
using parser::inductor::IsGenerated;

KernelNodes::KernelNodes(const parser::inductor::Log& log, Vocabulary& vocabulary, Builder& builder)
    : log_(log),
      joiner_(log),
      vocabulary_(vocabulary),
      builder_(builder),
      log_kernels_(AddLog(log, builder)) {
  // Dynamo leaves out the annotation that marks an optimizer's step.
  for (const parser::inductor::Graph& graph : log.graphs) {
    size_t count = 0;
    size_t optimizer_count = 0;
    ForEachSource(graph, [&](const parser::inductor::Source& source) {
      ++count;
      if (source.file.find("torch/optim/") != std::string::npos) ++optimizer_count;
    });
    is_optimizer_.push_back(2 * optimizer_count > count);
  }
}

KernelNodes::JoinedRun KernelNodes::Join(const GraphRun::Signature& signature, int32_t rank) const {
  parser::inductor::GraphRun run = {vocabulary_.name(signature.graph_call),
                                    vocabulary_.name(signature.region), signature.backward};
  for (const auto& [name, is_bare] : signature.calls)
    run.calls.push_back({vocabulary_.name(name), is_bare});
  JoinedRun joined = {run.compile_id(), joiner_.Join(run, rank)};
  if (!joined.match) return joined;
  const parser::inductor::Graph& graph = log_.graphs[joined.match->graph];
  joined.compile_id = graph.compile_id;
  const std::vector<std::optional<uint32_t>>& kernels = joined.match->kernels;
  for (uint32_t i = 0; i < kernels.size(); ++i) {
    // As in a custom operator, whose calls are all one launch.
    const bool goes_on = i > 0 && kernels[i] && kernels[i] == kernels[i - 1] &&
                         parser::inductor::HandleOf(graph.kernels[*kernels[i]].key);
    joined.first_calls.push_back(goes_on ? joined.first_calls.back() : i);
  }
  return joined;
}

// For work outside any run of a graph. Where runs are marked, a library call there is eager.
std::optional<parser::inductor::CallSite> KernelNodes::SiteByName(const Execution& execution,
                                                                  bool has_graph_runs) const {
  if (!has_log() || execution.work.launch == trace::Launch::kBeforeRecording) return std::nullopt;
  const std::string_view call =
      vocabulary_.name(execution.op != kNoName ? execution.op : execution.name);
  return !has_graph_runs || IsGenerated(CommonName(call)) ? joiner_.OnlySiteOf(call) : std::nullopt;
}

void KernelNodes::Assign(Recording& recording) {
  std::map<GraphRun::Signature, JoinedRun> distinct;
  std::vector<const JoinedRun*> runs;
  std::vector<uint32_t> first_calls = {1};  // Numbers the calls of all runs.
  for (const GraphRun& run : recording.graph_runs) {
    const auto [found, is_new] = distinct.try_emplace(run.signature);
    if (is_new) found->second = Join(run.signature, recording.process.header.rank.value_or(0));
    runs.push_back(&found->second);
    first_calls.push_back(first_calls.back() + run.signature.calls.size() + 1);
    if (found->second.match || !has_log() || run.signature.calls.empty()) continue;
    builder_.run().problems.Add(
        "unknown_graph", {recording.file},
        "a graph ran that the log does not have; set TORCH_TRACE in the process that "
        "is profiled, before it compiles");
  }
  for (Execution& execution : recording.process.executions) {
    trace::Work& work = execution.work;
    std::string_view compile_id;
    if (execution.graph_run != kNoGraphRun) {
      const JoinedRun& run = *runs[execution.graph_run];
      compile_id = run.compile_id;
      if (run.match && is_optimizer_[run.match->graph]) work.phase = trace::Phase::kOptimizer;
      if (run.match && run.match->kernels[execution.position]) {
        UseLogKernel({run.match->graph, *run.match->kernels[execution.position]}, work);
        work.call = first_calls[execution.graph_run] + run.first_calls[execution.position];
        continue;
      }
    } else if (const auto site = SiteByName(execution, !runs.empty())) {
      UseLogKernel(*site, work);
      continue;
    }
    has_eager_work_ |=
        execution.graph_run == kNoGraphRun && work.launch != trace::Launch::kBeforeRecording;
    work.kernel = KernelOf(compile_id, execution.op, execution.name, recording.is_on_cpu);
  }
  for (size_t i = 0; i < runs.size(); ++i)
    AddGaps(recording.graph_runs[i], *runs[i], first_calls[i + 1] - 1, recording);
}

void KernelNodes::AddGaps(const GraphRun& run, const JoinedRun& joined, uint32_t call,
                          Recording& recording) {
  // A region with no graph in it may have another backend than Inductor.
  const bool may_have_cpp = joined.match ? joiner_.HasCppKernels(joined.match->graph)
                                         : run.signature.graph_call != kNoName;
  if (run.gaps.empty() || !may_have_cpp) return;
  builder_.run().problems.Add(
      "no_cpp_time", {recording.file},
      "C++ kernels have no events, so the time between calls is unattributed; compile "
      "with TORCHINDUCTOR_CPP_ENABLE_KERNEL_PROFILE=1");
  const trace::NodeId kernel = KernelOf(joined.compile_id, kNoName,
                                        vocabulary_.NameOf("(C++ kernels without events)"), false);
  for (const auto& [start_ns, end_ns] : run.gaps) {
    recording.process.executions.push_back({{.start_ns = start_ns,
                                             .duration_ns = end_ns - start_ns,
                                             .launch_ns = start_ns,
                                             .kernel = kernel,
                                             .call = call,
                                             .phase = run.site.phase}});
  }
}

void KernelNodes::UseLogKernel(parser::inductor::CallSite site, trace::Work& work) {
  work.kernel = log_kernels_[site.graph][site.kernel];
  work.stack = OutsideCompiledModules(work.stack);
  work.launch = trace::Launch::kOrdinary;
}

// The log has the path within the compiled module, so the stack keeps only the modules that lead to
// it. If that is the whole model, it keeps none.
trace::StackId KernelNodes::OutsideCompiledModules(trace::StackId stack) {
  const auto [found, is_new] = outer_stacks_.try_emplace(stack, trace::kEmptyStack);
  if (!is_new) return found->second;
  trace::Stacks& stacks = builder_.run().stacks;
  std::vector<trace::FrameId> frames = stacks.FramesOf(stack);
  bool is_inside = false;
  int outer_count = 0;
  std::erase_if(frames, [&](trace::FrameId id) {
    const trace::Frame& frame = stacks.frame(id);
    if (frame.kind != trace::FrameKind::kModule) return false;
    if (!is_inside && frame.detail != "DistributedDataParallel") ++outer_count;
    return std::exchange(is_inside, is_inside || frame.detail == "OptimizedModule");
  });
  for (const trace::FrameId id : frames) {
    if (outer_count > 1 || stacks.frame(id).kind != trace::FrameKind::kModule)
      found->second = stacks.Push(found->second, id);
  }
  return found->second;
}

trace::NodeId KernelNodes::KernelOf(std::string_view compile_id, NameId op, NameId name,
                                    bool is_on_cpu) {
  const auto [found, is_new] = kernels_.try_emplace({compile_id, op, name});
  if (!is_new) return found->second;
  const std::string_view common_name = CommonName(vocabulary_.name(op != kNoName ? op : name));
  const bool is_generated = IsGenerated(common_name);
  const std::string_view op_name = is_generated ? common_name : vocabulary_.name(op);
  const std::string_view text = is_on_cpu ? op_name : vocabulary_.name(name);
  const trace::Role role = is_generated ? trace::Role::kFusion : trace::Role::kSingle;
  const trace::NodeId kernel = found->second =
      builder_.AddNode({trace::NodeKind::kKernel,
                        text,
                        is_generated ? LanguageOf(op_name) : op_name,
                        op_name.empty() ? trace::Role::kUnknown : role,
                        {log_.model, compile_id},
                        WithoutCounters(text)});
  if (!op_name.empty()) builder_.AddStep(OperatorNamed(op_name), kernel, trace::kLaunchPass);
  return kernel;
}

trace::NodeId KernelNodes::OperatorNamed(std::string_view name) {
  const auto [found, is_new] = operators_.try_emplace(name);
  if (is_new) {
    found->second = builder_.AddNode({.kind = trace::NodeKind::kOperator,
                                      .text = name,
                                      .scope = {log_.model},
                                      .match_key = WithoutCounters(name)});
  }
  return found->second;
}

}  // namespace opblame::ingest::pytorch
