#include "trace/chains.h"

#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opblame::trace {
namespace {

using ::testing::ElementsAre;

// Nodes 0 to 9, joined as `steps` says.
Graph GraphOf(const std::vector<std::pair<NodeId, NodeId>>& steps) {
  Graph graph;
  for (int i = 0; i < 10; ++i) graph.AddNode({.text = "same text"});
  for (const auto& [from, to] : steps) graph.AddStep({from, to, "pass"});
  return graph;
}

std::vector<std::string> Spell(const Chains& found) {
  std::vector<std::string> paths;
  for (const Chain& chain : found.chains) {
    std::string& path = paths.emplace_back();
    for (const NodeId node : chain.nodes) path += std::to_string(node);
  }
  return paths;
}

TEST(GraphTest, OwnsItsStringsAcrossAMove) {
  Graph first;
  std::string text = "conv";
  const NodeId id = first.AddNode({.text = text, .scope = {.model = "net"}, .line = 7});
  const std::string_view kept = first.node(id).text;
  text = "gone";
  const Graph second = std::move(first);
  EXPECT_EQ(kept, "conv");
  EXPECT_EQ(second.node(id).scope.model, "net");
  EXPECT_EQ(second.node(id).line, 7);
}

TEST(ChainsTest, FollowsADiamondBothWays) {
  const Graph graph = GraphOf({{0, 1}, {0, 2}, {1, 3}, {2, 3}, {4, 3}});
  EXPECT_THAT(Spell(ChainsInto(graph, 3)), ElementsAre("013", "023", "43"));
  EXPECT_THAT(Spell(ChainsOutOf(graph, 0)), ElementsAre("013", "023"));
  EXPECT_THAT(ChainsInto(graph, 3).chains[1].steps, ElementsAre(1, 3));
  EXPECT_THAT(Ancestors(graph, 3), ElementsAre(1, 2, 4, 0));
}

TEST(ChainsTest, ALoneNodeIsItsOwnChain) {
  EXPECT_THAT(Spell(ChainsInto(GraphOf({}), 5)), ElementsAre("5"));
}

TEST(ChainsTest, CyclesEndAndRepeatedStepsCountOnce) {
  const Graph graph = GraphOf({{0, 1}, {0, 1}, {1, 2}, {2, 0}, {2, 2}});
  EXPECT_THAT(Spell(ChainsInto(graph, 2)), ElementsAre("012"));
  EXPECT_THAT(Spell(ChainsOutOf(graph, 1)), ElementsAre("120"));
  EXPECT_THAT(Ancestors(graph, 2), ElementsAre(1, 0));
}

TEST(ChainsTest, SaysWhenTheLimitCutsTheList) {
  const Graph graph = GraphOf({{0, 3}, {1, 3}, {2, 3}});
  EXPECT_FALSE(ChainsInto(graph, 3, 3).truncated);
  EXPECT_TRUE(ChainsInto(graph, 3, 2).truncated);
  EXPECT_THAT(Spell(ChainsInto(graph, 3, 2)), ElementsAre("03", "13"));
}

TEST(ChainsTest, ALongChainNeedsNoDeepStack) {
  Graph graph;
  NodeId last = graph.AddNode({});
  for (int i = 0; i < 300'000; ++i) {
    const NodeId next = graph.AddNode({});
    graph.AddStep({last, next});
    last = next;
  }
  EXPECT_EQ(ChainsInto(graph, last).chains.at(0).nodes.size(), 300'001);
}

}  // namespace
}  // namespace opblame::trace
