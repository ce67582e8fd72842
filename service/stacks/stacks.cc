#include "service/stacks/stacks.h"

#include <algorithm>
#include <map>
#include <utility>

#include "trace/blame.h"

namespace opblame::stacks {
namespace {

using trace::NodeId;

// The first parts take the odd nanoseconds, as in trace::Blame.
int64_t Part(int64_t ns, int64_t index, int64_t count) {
  return ns / count + (index < ns % count ? 1 : 0);
}

void Split(std::optional<NodeId> line, const std::vector<NodeId>& ops, int64_t ns,
           std::vector<Share>& shares) {
  if (ops.empty()) shares.push_back({line, std::nullopt, ns});
  for (int64_t i = 0; i < std::ssize(ops); ++i)
    shares.push_back({line, ops[i], Part(ns, i, std::ssize(ops))});
}

}  // namespace

std::vector<Share> SharesOf(const trace::Graph& graph, const Kernel& kernel) {
  const std::vector<NodeId> lines = trace::OriginLines(graph, kernel.id);
  const std::vector<NodeId> ops = trace::OriginOperators(graph, kernel.id);
  std::vector<Share> shares;
  if (lines.empty()) {
    Split(std::nullopt, ops, kernel.timing.total_ns, shares);
    return shares;
  }
  const auto place = [&](NodeId line) {
    const trace::Node node = graph.node(line);
    return std::pair(node.file, node.line);
  };
  std::map<std::pair<std::string_view, int32_t>, std::vector<NodeId>> ops_at;
  for (const NodeId op : ops) {
    for (const NodeId line : trace::OriginLines(graph, op)) ops_at[place(line)].push_back(op);
  }
  for (int64_t i = 0; i < std::ssize(lines); ++i) {
    Split(lines[i], ops_at[place(lines[i])], Part(kernel.timing.total_ns, i, std::ssize(lines)),
          shares);
  }
  return shares;
}

std::vector<std::string_view> ModulesOf(const trace::Graph& graph, const Share& share) {
  constexpr size_t kMaxDepth = 32;
  const std::string_view path = share.op ? graph.node(*share.op).scope.module : "";
  std::vector<std::string_view> modules;
  for (size_t end = 0; end < path.size() && modules.size() < kMaxDepth;) {
    end = std::min(path.find('/', end + 1), path.size());
    modules.push_back(path.substr(0, end));
  }
  return modules;
}

std::string_view NameOf(trace::Role role) {
  switch (role) {
    case trace::Role::kFusion:
      return "fusion";
    case trace::Role::kSingle:
      return "single";
    case trace::Role::kRenamed:
      return "renamed";
    case trace::Role::kInserted:
      return "inserted";
    default:
      return "unknown";
  }
}

}  // namespace opblame::stacks
