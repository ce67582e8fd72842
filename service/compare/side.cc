#include "service/compare/side.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "service/ingest/lock.h"

namespace opblame::compare {
namespace {

using trace::NodeId;

void SortUnique(std::vector<NodeId>& ids) {
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

// For each rank, the kernels that ran there, and those that its process recorded but never ran.
std::map<int32_t, std::vector<NodeId>> OwnKernels(const Side& side) {
  std::map<int32_t, std::vector<NodeId>> kernels;
  for (const auto& [rank, stats] : side.stats_by_rank) {
    std::ranges::transform(stats, std::back_inserter(kernels[rank]), &KernelStats::kernel);
  }
  std::map<int32_t, std::vector<NodeId>> recorded;  // By the first rank of the process.
  for (const FusionRecord& record : side.run->fusion_records)
    recorded[record.rank].push_back(record.kernel);
  const std::vector<Rank>& ranks = side.run->ranks;
  for (auto& [first, idle] : recorded) {
    const auto leader = std::ranges::find(ranks, first, &Rank::number);
    std::vector<int32_t> process = {first};
    for (const Rank& rank : ranks) {
      if (leader != ranks.end() && rank.number != first && rank.source == leader->source &&
          !recorded.contains(rank.number))
        process.push_back(rank.number);
    }
    std::vector<bool> ran(side.run->graph.node_count());
    for (const int32_t rank : process) {
      for (const NodeId id : kernels[rank]) ran[id] = true;
    }
    std::erase_if(idle, [&](NodeId id) { return ran[id]; });
    for (const int32_t rank : process)
      kernels[rank].insert(kernels[rank].end(), idle.begin(), idle.end());
  }
  std::erase_if(kernels, [](const auto& entry) { return entry.second.empty(); });
  return kernels;
}

// A kernel that no rank claims is on all of them. A rank that claims none is left out.
std::vector<Layout> LayoutsOf(const Side& side) {
  const trace::Graph& graph = side.run->graph;
  std::map<int32_t, std::vector<NodeId>> own = OwnKernels(side);
  std::vector<bool> is_claimed(graph.node_count());
  for (const auto& [rank, kernels] : own) {
    for (const NodeId id : kernels) is_claimed[id] = true;
  }
  std::vector<NodeId> unclaimed;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (graph.kind(id) == trace::NodeKind::kKernel && !is_claimed[id]) unclaimed.push_back(id);
  }
  if (own.empty()) {
    for (const Rank& rank : side.run->ranks) own[rank.number];
    if (own.empty()) own[0];
  }
  std::vector<Layout> layouts;
  std::map<std::vector<NodeId>, size_t> positions;
  for (auto& [rank, kernels] : own) {
    kernels.insert(kernels.end(), unclaimed.begin(), unclaimed.end());
    SortUnique(kernels);
    const auto [found, is_new] = positions.try_emplace(std::move(kernels), layouts.size());
    if (is_new) layouts.push_back({.outline = trace::OutlineOf(graph, found->first)});
    layouts[found->second].ranks.push_back(rank);
  }
  return layouts;
}

void FindShapes(std::vector<Layout>& layouts) {
  const auto precedes = [&](size_t a, size_t b) {
    return Compare(layouts[a].outline, layouts[b].outline) < 0;
  };
  std::set<size_t, decltype(precedes)> firsts(precedes);
  for (size_t i = 0; i < layouts.size(); ++i) layouts[i].shape = *firsts.insert(i).first;
}

}  // namespace

Side Side::Of(parser::lock::Lock source, std::string file_name) {
  Side side = {.lock = std::move(source), .lock_name = std::move(file_name)};
  for (const parser::lock::Section& section : side.lock)
    side.layouts.push_back({section.ranks, ingest::OutlineOf(section.models)});
  FindShapes(side.layouts);
  return side;
}

Side Side::Of(std::shared_ptr<const Run> source) {
  Side side;
  side.run = std::move(source);
  for (const KernelStats& stats : side.run->stats) side.stats_by_rank[stats.rank].push_back(&stats);
  side.layouts = LayoutsOf(side);
  FindShapes(side.layouts);
  return side;
}

parser::lock::Lock Side::ToLock() const {
  std::map<size_t, std::vector<int32_t>> ranks;  // By shape.
  for (const Layout& layout : layouts)
    std::ranges::copy(layout.ranks, std::back_inserter(ranks[layout.shape]));
  parser::lock::Lock sections;
  for (auto& [shape, numbers] : ranks) {
    if (ranks.size() == 1) numbers.clear();
    std::ranges::sort(numbers);
    sections.push_back({std::move(numbers), ingest::ToLockModels(layouts[shape].outline)});
  }
  return sections;
}

}  // namespace opblame::compare
