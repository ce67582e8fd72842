#include "service/run/ranks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opblame {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using trace::NodeId;
using trace::NodeKind;

NodeId AddOperator(opblame::Run& run, std::string_view name) {
  return run.graph.AddNode({.kind = NodeKind::kOperator, .text = name});
}

NodeId AddKernel(opblame::Run& run, std::string_view type, const std::vector<NodeId>& members) {
  const NodeId id = run.graph.AddNode({.kind = NodeKind::kKernel, .text = "k", .op_type = type});
  for (const NodeId member : members) run.graph.AddStep({member, id, "fusion"});
  run.stats.push_back({id, 0, {1, 10, 10, 10}});
  return id;
}

auto OfKernel(NodeId id) { return Field(&KernelStats::kernel, id); }

TEST(JoinRanks, PairsEqualNodesInOrderAndAddsTheRest) {
  opblame::Run whole;
  opblame::Run part;
  for (int layer = 0; layer < 2; ++layer) AddKernel(whole, "", {AddOperator(whole, "add")});
  for (int layer = 0; layer < 3; ++layer) AddKernel(part, "", {AddOperator(part, "add")});
  whole.stats.clear();
  JoinRanks(part, whole);
  EXPECT_THAT(whole.stats, ElementsAre(OfKernel(1), OfKernel(3), OfKernel(5)));
  EXPECT_EQ(whole.graph.step_count(), 3);
  EXPECT_THAT(MembersOf(whole.graph, 5), ElementsAre(4));
}

TEST(JoinRanks, TellsKernelsApartByTypeOnlyIfTheyHaveNoMembers) {
  opblame::Run whole;
  opblame::Run part;
  AddKernel(whole, "", {AddOperator(whole, "a")});
  AddKernel(whole, "Add", {});
  AddKernel(part, "Mul", {});
  AddKernel(part, "Fused", {AddOperator(part, "a")});
  whole.stats.clear();
  JoinRanks(part, whole);
  EXPECT_THAT(whole.stats, ElementsAre(OfKernel(3), OfKernel(1)));
}

TEST(JoinRanks, EndsOnCyclesAndOnLongChains) {
  const auto ring = [] {
    constexpr NodeId kCount = 100'000;
    opblame::Run run;
    for (NodeId id = 0; id < kCount; ++id) AddOperator(run, "a");
    for (NodeId id = 0; id < kCount; ++id) run.graph.AddStep({(id + 1) % kCount, id});
    return run;
  };
  opblame::Run whole = ring();
  JoinRanks(ring(), whole);
  EXPECT_EQ(whole.graph.node_count(), 100'000);
  EXPECT_EQ(whole.graph.step_count(), 100'000);
}

TEST(NumberRanks, MovesTimesAndRecordsWithTheirRanks) {
  opblame::Run run = {.ranks = {{.number = 1}, {.number = 7}},
                      .stats = {{.rank = 7}, {.rank = 1}},
                      .fusion_records = {{.rank = 1}}};
  NumberRanks(7, run);
  EXPECT_THAT(run.ranks, ElementsAre(Field(&Rank::number, 7), Field(&Rank::number, 8)));
  EXPECT_THAT(run.stats, ElementsAre(Field(&KernelStats::rank, 8), Field(&KernelStats::rank, 7)));
  EXPECT_EQ(run.fusion_records[0].rank, 7);
}

}  // namespace
}  // namespace opblame
