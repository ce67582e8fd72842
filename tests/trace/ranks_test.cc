#include "trace/ranks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opblame::trace {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

NodeId AddOperator(Run& run, std::string_view name) {
  return run.graph.AddNode({.kind = NodeKind::kOperator, .text = name});
}

NodeId AddKernel(Run& run, std::string_view type, const std::vector<NodeId>& members) {
  const NodeId id = run.graph.AddNode({.kind = NodeKind::kKernel, .text = "k", .op_type = type});
  for (const NodeId member : members) run.graph.AddStep({member, id, "fusion"});
  run.ranks.at(0).samples.push_back({.kernel = id, .time = {1, id, id, id}});
  return id;
}

Run RunOfRank(int32_t number) { return {.ranks = {{.number = number}}}; }

// A sample's time is the id that its kernel had in its own run.
Sample Moved(NodeId from, NodeId to) { return {.kernel = to, .time = {1, from, from, from}}; }

TEST(JoinRanks, PairsEqualNodesInOrderAndAddsTheRest) {
  trace::Run whole = RunOfRank(0);
  trace::Run part = RunOfRank(1);
  for (int layer = 0; layer < 2; ++layer) AddKernel(whole, "", {AddOperator(whole, "add")});
  for (int layer = 0; layer < 3; ++layer) AddKernel(part, "", {AddOperator(part, "add")});
  JoinRanks(part, whole);
  EXPECT_THAT(whole.ranks.at(1).samples, ElementsAre(Moved(1, 1), Moved(3, 3), Moved(5, 5)));
  EXPECT_EQ(whole.graph.step_count(), 3);
  EXPECT_THAT(MembersOf(whole.graph, 5), ElementsAre(4));
}

TEST(JoinRanks, TellsKernelsApartByTypeOnlyIfTheyHaveNoMembers) {
  trace::Run whole = RunOfRank(0);
  trace::Run part = RunOfRank(1);
  AddKernel(whole, "", {AddOperator(whole, "a")});
  AddKernel(whole, "Add", {});
  AddKernel(part, "Mul", {});
  AddKernel(part, "Fused", {AddOperator(part, "a")});
  JoinRanks(part, whole);
  EXPECT_THAT(whole.ranks.at(1).samples, ElementsAre(Moved(2, 1), Moved(0, 3)));
}

TEST(JoinRanks, RenumbersStacksAndKeepsRanksInOrder) {
  trace::Run whole = RunOfRank(5);
  trace::Run part = RunOfRank(2);
  whole.stacks.Push(kEmptyStack, {.name = "load"});
  const StackId forward = whole.stacks.Push(kEmptyStack, {.name = "forward"});
  part.ranks[0].samples = {
      {.stack = part.stacks.Push(kEmptyStack, {.name = "forward"}), .activity = Activity::kIdle}};
  JoinRanks(part, whole);
  EXPECT_THAT(whole.ranks, ElementsAre(Field(&Rank::number, 2), Field(&Rank::number, 5)));
  EXPECT_THAT(whole.ranks[0].samples,
              ElementsAre(Sample{.stack = forward, .activity = Activity::kIdle}));
}

TEST(JoinRanks, EndsOnCyclesAndOnLongChains) {
  const auto ring = [] {
    constexpr NodeId kCount = 100'000;
    trace::Run run;
    for (NodeId id = 0; id < kCount; ++id) AddOperator(run, "a");
    for (NodeId id = 0; id < kCount; ++id) run.graph.AddStep({(id + 1) % kCount, id});
    return run;
  };
  trace::Run whole = ring();
  JoinRanks(ring(), whole);
  EXPECT_EQ(whole.graph.node_count(), 100'000);
  EXPECT_EQ(whole.graph.step_count(), 100'000);
}

TEST(NumberRanks, MovesTimesAndRecordsWithTheirRanks) {
  trace::Run run = {.ranks = {{.number = 1}, {.number = 7, .samples = {{}}}},
                    .fusion_records = {{.rank = 1}}};
  NumberRanks(7, run);
  EXPECT_THAT(run.ranks, ElementsAre(Field(&Rank::number, 7), Field(&Rank::number, 8)));
  EXPECT_EQ(run.FindRank(8)->samples.size(), 1);
  EXPECT_EQ(run.fusion_records[0].rank, 7);
}

}  // namespace
}  // namespace opblame::trace
