#include "trace/attribution.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "trace/chains.h"

namespace opblame::trace {
namespace {

bool ComesFromAnOperator(const Graph& graph, NodeId node) {
  return std::ranges::any_of(graph.StepsInto(node), [&](StepId id) {
    const NodeId parent = graph.step(id).from;
    return parent != node && graph.kind(parent) == NodeKind::kOperator;
  });
}

// The first parts take the odd nanoseconds, so that nothing is lost to rounding.
int64_t EvenPart(int64_t ns, size_t index, size_t count) {
  const auto parts = static_cast<int64_t>(count);
  return ns / parts + (static_cast<int64_t>(index) < ns % parts ? 1 : 0);
}

// Splits `ns` evenly among `ops` and evenly among `lines`, in no more shares than there are of
// both.
void SplitBothWays(int64_t ns, std::span<const NodeId> ops, std::span<const NodeId> lines,
                   std::vector<Share>& shares) {
  size_t op = 0;
  size_t line = 0;
  int64_t op_ns = EvenPart(ns, 0, ops.size());
  int64_t line_ns = EvenPart(ns, 0, lines.size());
  while (true) {
    const int64_t part = std::min(op_ns, line_ns);
    shares.push_back({.op = ops[op], .line = lines[line], .ns = part});
    op_ns -= part;
    line_ns -= part;
    const bool next_op = op_ns == 0 && op + 1 < ops.size();
    const bool next_line = line_ns == 0 && line + 1 < lines.size();
    if (!next_op && !next_line) return;
    if (next_op) op_ns = EvenPart(ns, ++op, ops.size());
    if (next_line) line_ns = EvenPart(ns, ++line, lines.size());
  }
}

std::string WithSlashes(std::string_view path) {
  std::string text = "/" + std::string(path) + "/";
  std::ranges::replace(text, '\\', '/');
  return text;
}

bool HasModules(const Graph& graph) {
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!graph.node(id).scope.module.empty()) return true;
  }
  return false;
}

}  // namespace

std::vector<Cost> CostsOf(const Selection& selection) {
  const auto key_of = [](const auto& at) {
    return std::tuple(at.kernel, at.stack, at.phase, at.launch);
  };
  std::vector<Cost> costs;
  absl::flat_hash_map<decltype(key_of(Cost())), size_t> positions;
  for (const Rank* rank : selection.ranks()) {
    for (const Sample& sample : rank->samples) {
      if (!selection.Keeps(sample)) continue;
      const auto [found, is_new] = positions.try_emplace(key_of(sample), costs.size());
      if (is_new) costs.push_back({sample.kernel, sample.stack, sample.phase, sample.launch});
      costs[found->second].time.Merge(sample.time);
    }
  }
  for (const NodeId id : selection.kernels()) {
    if (selection.TimeOf(id).count == 0) costs.push_back({id});
  }
  std::ranges::sort(costs, {}, key_of);
  return costs;
}

Attribution::Attribution(const Graph& graph, const Stacks& stacks,
                         std::span<const std::string> libraries)
    : graph_(graph),
      has_module_calls_(stacks.Has(FrameKind::kModule)),
      ranges_are_modules_(stacks.Has(FrameKind::kRange) && !has_module_calls_ &&
                          !HasModules(graph)) {
  for (std::string name : libraries) {
    name.erase(name.find_last_not_of("/\\") + 1);
    name.erase(0, name.find_first_not_of("/\\"));
    if (name.empty()) continue;
    libraries_.push_back(WithSlashes(name));
    // As it is imported: "sglang.srt.layers".
    std::ranges::replace(name, '.', '/');
    libraries_.insert(libraries_.end(), {WithSlashes(name), WithSlashes(name + ".py")});
  }
  FindCallers(stacks);
}

bool Attribution::IsLibrary(std::string_view file) const {
  if (libraries_.empty()) return false;
  const std::string path = WithSlashes(file);
  return std::ranges::any_of(libraries_, [&](const std::string& library) {
    return path.find(library) != std::string::npos;
  });
}

std::string_view Attribution::JoinPath(std::string_view outer, std::string_view inner) {
  if (outer.empty() || inner.empty()) return outer.empty() ? inner : outer;
  return *paths_.insert(std::string(outer) + "/" + std::string(inner)).first;
}

void Attribution::FindCallers(const Stacks& stacks) {
  const FrameKind path_kind = ranges_are_modules_ ? FrameKind::kRange : FrameKind::kModule;
  callers_.resize(stacks.stack_count());
  std::vector<int> depths(stacks.stack_count());
  for (StackId id = 1; id < stacks.stack_count(); ++id) {
    Caller& caller = callers_[id] = callers_[stacks.parent(id)];
    depths[id] = depths[stacks.parent(id)];
    const FrameId frame_id = stacks.innermost(id);
    const Frame& frame = stacks.frame(frame_id);
    if (frame.kind == FrameKind::kFunction || frame.kind == FrameKind::kLine) {
      caller.has_functions = true;
      if (!IsLibrary(frame.file)) caller.function = frame_id;
    }
    if (frame.kind == FrameKind::kModule) caller.module = frame_id;
    if (frame.kind == FrameKind::kRange) caller.range = frame_id;
    if (frame.kind == path_kind && ++depths[id] <= kMaxModuleDepth)
      caller.module_path = JoinPath(caller.module_path, frame.name);
  }
}

void Attribution::FindOrigins(NodeId kernel) {
  origins_ = {kernel};
  if (kernel == kNoNode) return;
  const auto users_lines = [&](NodeId id) {
    std::vector<NodeId> lines = OriginLines(graph_, id);
    std::erase_if(lines, [&](NodeId line) { return IsLibrary(graph_.node(line).file); });
    return lines;
  };
  const auto place = [&](NodeId line) {
    const Node node = graph_.node(line);
    return std::pair(node.file, node.line);
  };
  const std::vector<NodeId> all_lines = users_lines(kernel);
  std::set<decltype(place(0))> accounted;
  for (const NodeId op : OriginOperators(graph_, kernel)) {
    std::vector<NodeId> lines = all_lines.empty() ? all_lines : users_lines(op);
    std::ranges::transform(lines, std::inserter(accounted, accounted.end()), place);
    if (lines.empty()) {
      origins_.without_lines.push_back(op);
    } else {
      origins_.with_lines.push_back({op, std::move(lines)});
    }
  }
  std::ranges::copy_if(all_lines, std::back_inserter(origins_.spare_lines),
                       [&](NodeId line) { return !accounted.contains(place(line)); });
  if (origins_.spare_lines.empty() && !origins_.without_lines.empty())
    origins_.spare_lines = all_lines;
}

std::vector<Share> Attribution::Split(const Cost& cost) {
  if (cost.kernel != origins_.kernel) FindOrigins(cost.kernel);
  const auto& [kernel, with_lines, without_lines, spare_lines] = origins_;
  // A line that no operator accounts for counts as one.
  const size_t count =
      with_lines.size() + (without_lines.empty() ? spare_lines : without_lines).size();
  std::vector<Share> shares;
  int64_t left_ns = cost.time.total_ns;
  for (size_t i = 0; i < with_lines.size(); ++i) {
    const auto& [op, lines] = with_lines[i];
    const int64_t ns = EvenPart(cost.time.total_ns, i, count);
    SplitBothWays(ns, {&op, 1}, lines, shares);
    left_ns -= ns;
  }
  if (count == 0 || count > with_lines.size()) {
    const auto or_none = [](const std::vector<NodeId>& ids) {
      return ids.empty() ? std::span(&kNoNode, 1) : std::span(ids);
    };
    SplitBothWays(left_ns, or_none(without_lines), or_none(spare_lines), shares);
  }
  for (Share& share : shares) {
    share.module = JoinPath(CallerOf(cost).module_path,
                            share.op == kNoNode ? "" : graph_.node(share.op).scope.module);
  }
  return shares;
}

std::vector<NodeId> OriginOperators(const Graph& graph, NodeId kernel) {
  std::vector<NodeId> origins = Ancestors(graph, kernel);
  std::erase_if(origins, [&](NodeId id) {
    return graph.kind(id) != NodeKind::kOperator || graph.node(id).role == Role::kInserted ||
           ComesFromAnOperator(graph, id);
  });
  if (origins.empty() && graph.node(kernel).role == Role::kSingle) origins.push_back(kernel);
  return origins;
}

std::vector<NodeId> OriginLines(const Graph& graph, NodeId kernel) {
  std::vector<NodeId> lines = Ancestors(graph, kernel);
  std::erase_if(lines, [&](NodeId id) { return graph.kind(id) != NodeKind::kSourceLine; });
  const auto place = [&](NodeId id) {
    const Node node = graph.node(id);
    return std::pair(node.file, node.line);
  };
  std::ranges::stable_sort(lines, {}, place);
  lines.erase(std::ranges::unique(lines, {}, place).begin(), lines.end());
  return lines;
}

std::vector<std::string_view> ModulesAround(std::string_view path) {
  std::vector<std::string_view> modules;
  for (size_t end = 0; end < path.size() && modules.size() < kMaxModuleDepth;) {
    end = std::min(path.find('/', end + 1), path.size());
    modules.push_back(path.substr(0, end));
  }
  return modules;
}

}  // namespace opblame::trace
