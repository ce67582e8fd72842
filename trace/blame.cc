#include "trace/blame.h"

#include <algorithm>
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

std::string_view FirstParts(std::string_view path, int count) {
  for (size_t end = 0; end < path.size(); ++end) {
    if (path[end] == '/' && --count == 0) return path.substr(0, end);
  }
  return path;
}

class Ledger {
 public:
  Ledger(const Graph& graph, BlameOptions options) : graph_(graph), options_(options) {}

  void Charge(const KernelTime& time) {
    report_.total_ns += time.ns;
    const std::vector<NodeId> origins = options_.by == BlameBy::kLine
                                            ? OriginLines(graph_, time.kernel)
                                            : OriginOperators(graph_, time.kernel);
    if (origins.empty()) {
      report_.unattributed_ns += time.ns;
      if (graph_.node(time.kernel).role == Role::kInserted) report_.inserted_ns += time.ns;
      return;
    }
    const int64_t count = std::ssize(origins);
    std::vector<size_t> charged;
    for (int64_t i = 0; i < count; ++i) {
      const size_t index = EntryFor(origins[i]);
      BlameEntry& entry = report_.entries[index];
      // The first origins take the odd nanoseconds, so that nothing is lost to rounding.
      entry.estimated_ns += time.ns / count + (i < time.ns % count ? 1 : 0);
      if (entry.kernels.empty() || entry.kernels.back() != time.kernel) {
        entry.kernels.push_back(time.kernel);
        charged.push_back(index);
      }
    }
    for (const size_t index : charged) {
      BlameEntry& entry = report_.entries[index];
      (charged.size() == 1 ? entry.exclusive_ns : entry.shared_ns) += time.ns;
    }
  }

  BlameReport Close() && { return std::move(report_); }

 private:
  using Key = std::tuple<std::string_view, std::string_view, int64_t>;

  size_t EntryFor(NodeId origin) {
    const Node node = graph_.node(origin);
    Key key = {"", "", origin};
    std::string_view module;
    if (options_.by == BlameBy::kLine) key = {node.file, "", node.line};
    if (options_.by == BlameBy::kModule) {
      module = FirstParts(node.scope.module, options_.module_depth);
      key = {node.scope.model, module, 0};
    }
    const auto [found, is_new] = indices_.try_emplace(key, report_.entries.size());
    if (is_new) report_.entries.push_back({.origin = origin, .module = module});
    return found->second;
  }

  const Graph& graph_;
  const BlameOptions options_;
  absl::flat_hash_map<Key, size_t> indices_;
  BlameReport report_;
};

}  // namespace

BlameReport Blame(const Graph& graph, std::span<const KernelTime> times, BlameOptions options) {
  Ledger ledger(graph, options);
  for (const KernelTime& time : times) ledger.Charge(time);
  return std::move(ledger).Close();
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

}  // namespace opblame::trace
