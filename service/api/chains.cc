#include "trace/chains.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "service/api/analysis.h"
#include "service/api/kernel_name.h"
#include "service/api/messages.h"
#include "service/api/name_pattern.h"
#include "service/api/paging.h"
#include "service/api/render.h"
#include "service/api/selection.h"
#include "service/report/views/chains.h"
#include "trace/callers.h"

namespace opblame::api {
namespace {

using trace::NodeId;
using trace::NodeKind;

constexpr size_t kChainLimit = 1000;
constexpr size_t kMaxChainSteps = 100;
constexpr size_t kMaxParts = 1000;
constexpr size_t kMaxCallers = 10;
constexpr size_t kMaxCallerFrames = 48;
constexpr size_t kMaxChainsBytes = 16 << 20;

// Whether `name` is `file:line`, where the file may lack leading folders.
bool NamesLine(std::string_view name, std::string_view file, int32_t line) {
  const size_t colon = name.rfind(':');
  if (colon == std::string_view::npos) return false;
  const std::string_view named = name.substr(0, colon);
  return parser::ParseNumber<int32_t>(name.substr(colon + 1)) == line &&
         (file == named || file.ends_with(fmt::format("/{}", named)));
}

// Eager code's lines are frames of stacks, and no nodes.
std::vector<trace::Node> FindEagerLines(const trace::Stacks& stacks, std::string_view name) {
  std::set<std::string_view> files;
  std::vector<trace::Node> lines;
  for (trace::FrameId id = 0; id < stacks.frame_count(); ++id) {
    const trace::Frame& frame = stacks.frame(id);
    if (frame.kind == trace::FrameKind::kLine && NamesLine(name, frame.file, frame.line) &&
        files.insert(frame.file).second)
      lines.push_back({.kind = NodeKind::kSourceLine, .file = frame.file, .line = frame.line});
  }
  return lines;
}

std::vector<NodeId> FindSubjects(const trace::Selection& selection, std::string_view name) {
  const trace::Graph& graph = selection.graph();
  const NamePattern pattern(name);
  const KernelName kernel_name(name);
  const std::set<std::string_view> models = ModelsOf(selection.run());
  std::vector<NodeId> exact;
  std::vector<NodeId> partial;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const trace::Node node = graph.node(id);
    const bool is_kernel = node.kind == NodeKind::kKernel;
    if (node.kind > NodeKind::kKernel ||
        (node.kind != NodeKind::kSourceLine && !selection.IsInModel(id)) ||
        !(node.scope.model.empty() || models.empty() || models.contains(node.scope.model)))
      continue;
    if (node.text == name ||
        (node.kind == NodeKind::kSourceLine && NamesLine(name, node.file, node.line)) ||
        (is_kernel && kernel_name.IsOf(graph, id)))
      exact.push_back(id);
    if (exact.empty() &&
        (pattern.Matches(node.text) || (is_kernel && kernel_name.IsOf(graph, id, pattern))))
      partial.push_back(id);
  }
  std::vector<NodeId>& subjects = exact.empty() ? partial : exact;
  // An operator that only became a kernel of its own name is explained with that kernel.
  std::erase_if(subjects, [&](NodeId id) {
    const std::vector<trace::StepId> steps = graph.StepsOutOf(id);
    return !steps.empty() && std::ranges::all_of(steps, [&](trace::StepId step) {
      return graph.kind(graph.step(step).to) == NodeKind::kKernel &&
             graph.node(graph.step(step).to).text == graph.node(id).text;
    });
  });
  std::ranges::sort(subjects, [&](NodeId a, NodeId b) {
    return graph.kind(a) != graph.kind(b) ? graph.kind(a) > graph.kind(b)
                                          : selection.Precedes(a, b);
  });
  return std::move(subjects);
}

v1::Node DescribeNode(const trace::Graph& graph, NodeId id) {
  const trace::Node node = graph.node(id);
  v1::Node message;
  message.set_id(id);
  message.set_kind(ToMessage(node.kind));
  message.set_text(std::string(node.text));
  message.set_op_type(std::string(node.op_type));
  message.set_model(std::string(node.scope.model));
  message.set_compilation(std::string(node.scope.compilation));
  message.set_module(std::string(node.scope.module));
  message.set_shape(std::string(node.shape));
  if (!node.file.empty()) *message.mutable_source() = SourceOf(node);
  return message;
}

v1::Chain DescribeChain(const trace::Graph& graph, const trace::Chain& chain) {
  v1::Chain message;
  for (const NodeId id : chain.nodes) *message.add_nodes() = DescribeNode(graph, id);
  for (const trace::StepId id : chain.steps) {
    const trace::Step step = graph.step(id);
    v1::Step& added = *message.add_steps();
    added.set_pass(std::string(step.pass));
    added.set_evidence(ToMessage(step.evidence));
  }
  return message;
}

void AddCallers(const trace::Stacks& stacks, std::vector<trace::Cost> callers,
                v1::Explanation& explanation) {
  explanation.set_caller_count(std::ssize(callers));
  callers.resize(std::min(callers.size(), kMaxCallers));
  for (const trace::Cost& cost : callers) {
    v1::Caller& caller = *explanation.add_callers();
    const std::vector<trace::FrameId> frames = stacks.FramesOf(cost.stack);
    for (const trace::FrameId id :
         std::span(frames).last(std::min(frames.size(), kMaxCallerFrames)))
      *caller.add_frames() = ToMessage(stacks.frame(id));
    caller.set_phase(ToMessage(cost.phase));
    caller.set_run_count(cost.time.count);
    caller.set_total_ns(cost.time.total_ns);
  }
}

v1::Part DescribePart(const trace::Graph& graph, const trace::Part& part) {
  v1::Part message;
  *message.mutable_member() = DescribeNode(graph, part.member);
  message.set_ground(static_cast<v1::Ground>(static_cast<int>(part.ground) + 1));
  message.set_flops(part.effort.value_or(trace::Effort()).flops);
  message.set_bytes(part.effort.value_or(trace::Effort()).bytes);
  const std::vector<NodeId> lines = OriginLines(graph, part.member, trace::Follow::kPayers);
  if (lines.size() == 1) *message.mutable_source() = SourceOf(graph.node(lines[0]));
  return message;
}

// With `members`, only their parts.
void AddParts(const trace::Selection& selection, const std::set<NodeId>& kernels,
              const std::set<NodeId>* members, v1::Explanation& explanation) {
  std::vector<std::pair<NodeId, trace::TimedPart>> parts;
  for (const NodeId kernel : kernels) {
    for (const trace::TimedPart& part :
         TimedPartsOf(selection.graph(), kernel, selection.TimeOf(kernel).total_ns)) {
      if (members == nullptr || members->contains(part.member)) parts.emplace_back(kernel, part);
    }
  }
  std::ranges::stable_sort(parts, std::greater(),
                           [](const auto& at) { return std::pair(at.second.ns, at.second.share); });
  parts.resize(std::min(parts.size(), kMaxParts));
  for (const auto& [kernel, part] : parts) {
    v1::Part& message = *explanation.add_parts() = DescribePart(selection.graph(), part);
    message.set_kernel_id(kernel);
    message.set_estimated_ns(part.ns);
    message.set_share(part.share);
  }
}

v1::Explanation Explain(const trace::Selection& selection, const trace::Callers& callers,
                        NodeId subject) {
  const trace::Graph& graph = selection.graph();
  v1::Explanation explanation;
  *explanation.mutable_subject() = DescribeNode(graph, subject);
  std::set<NodeId> kernels, nodes;
  const auto add = [&](const trace::Chains& found, auto& messages) {
    if (found.truncated) explanation.set_truncated(true);
    size_t bytes = 0;
    for (const trace::Chain& chain : found.chains) {
      if (graph.kind(chain.nodes.back()) == NodeKind::kDormantKernel) continue;
      nodes.insert(chain.nodes.begin(), chain.nodes.end());
      if (chain.steps.size() > kMaxChainSteps || bytes >= kMaxChainsBytes) {
        explanation.set_truncated(true);
      } else if (!chain.steps.empty()) {
        bytes += (*messages.Add() = DescribeChain(graph, chain)).ByteSizeLong();
      }
      for (const NodeId id : chain.nodes) {
        if (graph.kind(id) == NodeKind::kKernel) kernels.insert(id);
      }
    }
  };
  add(trace::ChainsInto(graph, subject, kChainLimit), *explanation.mutable_chains_into());
  add(trace::ChainsOutOf(graph, subject, kChainLimit), *explanation.mutable_chains_out_of());
  for (const NodeId id : kernels) *explanation.add_kernels() = DescribeKernel(selection, id);
  const bool is_kernel = graph.kind(subject) == NodeKind::kKernel;
  if (is_kernel) kernels = {subject};
  AddParts(selection, kernels, is_kernel ? nullptr : &nodes, explanation);
  AddCallers(selection.run().stacks, callers.Of(kernels), explanation);
  return explanation;
}

// Each kernel has only the time that it took for this line.
v1::Explanation ExplainEagerLine(const trace::Selection& selection, const trace::Callers& callers,
                                 const trace::Node& line) {
  const trace::Stacks& stacks = selection.run().stacks;
  v1::Explanation explanation;
  v1::Node& subject = *explanation.mutable_subject();
  subject.set_id(selection.graph().node_count());  // That of no node.
  subject.set_kind(ToMessage(line.kind));
  *subject.mutable_source() = SourceOf(line);
  trace::Callers::LineWork work = callers.Below(stacks, line.file, line.line);
  explanation.set_truncated(work.kernels.size() > kChainLimit);
  work.kernels.resize(std::min(work.kernels.size(), kChainLimit));
  for (const trace::Cost& cost : work.kernels) {
    v1::Chain& chain = *explanation.add_chains_out_of();
    *chain.add_nodes() = subject;
    *chain.add_nodes() = DescribeNode(selection.graph(), cost.kernel);
    v1::Step& step = *chain.add_steps();
    step.set_pass(std::string(trace::kLaunchPass));
    step.set_evidence(ToMessage(trace::Evidence::kRecorded));
    v1::Kernel& kernel = *explanation.add_kernels() = DescribeKernel(selection, cost.kernel);
    kernel.set_run_count(cost.time.count);
    kernel.set_total_ns(cost.time.total_ns);
    kernel.set_min_ns(cost.time.min_ns);
    kernel.set_max_ns(cost.time.max_ns);
  }
  AddCallers(stacks, std::move(work.callers), explanation);
  return explanation;
}

}  // namespace

absl::StatusOr<v1::ListChainsResponse> ListChains(const Context& context,
                                                  const v1::ListChainsRequest& request) {
  if (request.name().empty())
    return absl::InvalidArgumentError("name a kernel, an operator or a file:line");
  ASSIGN_OR_RETURN(const Page page, PageOf(context, request));
  ASSIGN_OR_RETURN(const auto loaded, LoadRun(context, request.run()));
  const ingest::Run& run = *loaded;
  trace::Filter filter = FilterOf(request);
  filter.activity.reset();  // A collective or a copy can be asked about too.
  ASSIGN_OR_RETURN(const trace::Selection selection, Select(run, filter));
  const std::vector<NodeId> subjects = FindSubjects(selection, request.name());
  const trace::Callers callers(selection);
  std::vector<trace::Node> lines = FindEagerLines(run.stacks, request.name());
  // A line can run both inside a compiled graph and outside it.
  std::erase_if(lines, [&](const trace::Node& line) {
    return !subjects.empty() &&
           std::ranges::none_of(callers.Below(run.stacks, line.file, line.line).kernels,
                                [&](const auto& cost) { return IsEager(run.graph, cost.kernel); });
  });
  const size_t count = subjects.size() + lines.size();
  if (count == 0) {
    return absl::NotFoundError(fmt::format(
        "no kernel, operator or line matches `{}`; `opblame kernels` and `opblame blame` list them",
        request.name()));
  }
  v1::ListChainsResponse response;
  response.set_next_page_token(FillPage(page, count, [&](int64_t i) -> auto& {
    const int64_t line = i - std::ssize(subjects);
    return *response.add_explanations() = line < 0
                                              ? Explain(selection, callers, subjects[i])
                                              : ExplainEagerLine(selection, callers, lines[line]);
  }));
  response.set_match_count(static_cast<int64_t>(count));
  response.set_total_ns(trace::Selection(run, {.ranks = filter.ranks}).whole_ns());
  *response.mutable_problems() = ToMessage(run.problems);
  return Rendered(request, std::move(response), views::View);
}

}  // namespace opblame::api
