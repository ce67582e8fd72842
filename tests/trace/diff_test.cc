#include "trace/diff.h"

#include <string>

#include <gtest/gtest.h>

#include "tests/trace/sketch.h"

namespace opblame::trace {
namespace {

std::string Times(int count, const std::string& text) {
  std::string repeated;
  while (count-- > 0) repeated += text + " | ";
  return repeated;
}

TEST(DiffTest, NamesEachKindOfChange) {
  EXPECT_EQ(
      Changes("a b | c | d | e f | g | gone", "a | b | c d | e | f g | new"),
      (Texts{"split 0 > 0,1", "merged 1,2 > 2", "regrouped 3,4 > 3,4", "removed 5", "added 5"}));
}

TEST(DiffTest, AKernelThatGainsOrLosesAnOperatorIsRegrouped) {
  EXPECT_EQ(Changes("a b | c d", "a b x | c"), (Texts{"regrouped 0 > 0", "regrouped 1 > 1"}));
}

TEST(DiffTest, ComparesEmptyRuns) {
  EXPECT_EQ(Changes("", ""), Texts{});
  EXPECT_EQ(Changes("", "a | !copy"), (Texts{"added 0", "added 1"}));
}

TEST(DiffTest, FindsTheOneOfSixtyLayersThatSplit) {
  const std::string layer = "norm | mm | act mul | mm add";
  EXPECT_EQ(Changes(Times(60, layer),
                    Times(41, layer) + "norm | mm | act | mul | mm add |" + Times(18, layer)),
            Texts{"split 166 > 166,167"});
}

TEST(DiffTest, ASplitInOneLayerDoesNotCancelAMergeInAnother) {
  EXPECT_EQ(
      Changes(Times(59, "conv relu") + "conv | relu", "conv | relu |" + Times(59, "conv relu")),
      (Texts{"split 0 > 0,1", "merged 59,60 > 60"}));
}

TEST(DiffTest, AnAddedLayerDisturbsNoOther) {
  EXPECT_EQ(
      Changes("conv relu | conv add relu | pool", "conv relu | conv add relu | conv relu | pool"),
      Texts{"added 2"});
  EXPECT_EQ(Changes("conv add relu | conv", "conv | add relu | conv relu | conv"),
            (Texts{"split 0 > 0,1", "added 2"}));
}

TEST(DiffTest, ALongAddedStretchDoesNotHideALaterSplit) {
  const std::string layers = Times(1000, "conv relu | conv add relu");
  const Texts changes = Changes(layers + "conv relu |" + layers,
                                Times(100, "add conv") + layers + "conv | relu |" + layers);
  EXPECT_EQ(changes.size(), 101U);
  EXPECT_EQ(std::ranges::count_if(changes, [](auto& text) { return text.starts_with("split"); }),
            1);
}

TEST(DiffTest, KernelsMayRunInAnotherOrder) {
  EXPECT_EQ(Changes("conv relu | conv | conv add relu", "conv add relu | conv | conv relu"),
            Texts{});
}

TEST(DiffTest, AKernelThatMovedAndSplitIsASplit) {
  const std::string rest = Times(10, "mm | norm");
  EXPECT_EQ(Changes("mm act |" + rest, rest + "mm | act").size(), 1U);
}

TEST(DiffTest, ARepeatedProducerDoesNotTieChangesTogether) {
  EXPECT_EQ(Changes("mask#1 a b | mask#1 c d", "mask#1 a | b | mask#1 c | d"),
            (Texts{"split 0 > 0,1", "split 1 > 2,3"}));
}

TEST(DiffTest, AProducerThatIsNoLongerRepeatedIsOneChange) {
  EXPECT_EQ(Changes("p#1 x | p#1 y", "p | x | y"), Texts{"regrouped 0,1 > 0,1,2"});
}

TEST(DiffTest, ASplitMayRepeatAProducer) {
  EXPECT_EQ(Changes("p x y", "p#1 x | p#1 y"), Texts{"split 0 > 0,1"});
  EXPECT_EQ(Changes("addmm | z", "addmm#1 | addmm#1 | z"), Texts{"split 0 > 0,1"});
}

TEST(DiffTest, LayersThatShareTheirOperatorsChangeOneByOne) {
  const std::string layer = "mm#1 | act#1 mul#1";
  EXPECT_EQ(Changes(Times(2, layer), Times(2, "mm#1 | act#1 | mul#1")),
            (Texts{"split 1 > 1,2", "split 3 > 4,5"}));
  EXPECT_EQ(Changes(Times(4, layer), Times(2, layer) + "mm#1 | act#1 | mul#1 |" + layer),
            Texts{"split 5 > 5,6"});
  EXPECT_EQ(Changes(Times(2, layer), Times(3, layer)), (Texts{"added 4", "added 5"}));
}

TEST(DiffTest, InsertedKernelsAreAddedOrRemovedWhereTheyStand) {
  EXPECT_EQ(Changes("a | !copy.1 | b | c | d | !copy.2 | !cast",
                    "a | !copy.7 | b | !copy.8 | c | d | !copy.9"),
            (Texts{"added 3", "removed 6"}));
}

TEST(DiffTest, ModelsGoByTheirContents) {
  EXPECT_EQ(Changes("@x a b | c | @y a | b c", "@p a | b c | @q a b | c"), Texts{});
  EXPECT_EQ(Changes("@x a b | @y a b", "@x a b | @y a | b"), Texts{"split 1 > 1,2"});
  EXPECT_EQ(Changes("@x a b | c d", "@x a b | @y c | d"), Texts{"split 1 > 1,2"});
}

TEST(DiffTest, ModelsWithTheSameOperatorsGoByName) {
  EXPECT_EQ(Changes("@x a b | @y a | b", "@x a | b | @y a b"),
            (Texts{"split 0 > 0,1", "merged 1,2 > 2"}));
}

TEST(DiffTest, AnOperatorMayMoveFromTheTopLevelIntoAFunction) {
  EXPECT_EQ(Changes("k | k | norm:~mul add", "k | k | step/norm:~mul step:~add"), Texts{});
}

TEST(DiffTest, AnEqualLayerIsTakenAsAddedAtTheEnd) {
  EXPECT_EQ(Changes("a b | a b", "a b | a b | a b"), Texts{"added 2"});
}

TEST(DiffTest, AnEditedLineIsTheSameOperatorIfItsTypeAndPlaceAre) {
  const std::string before = "k | k | y=x*2~[mul] z=f(y)~[silu]";
  EXPECT_EQ(Changes(before, "k | k | u=x*3~[mul] z=f(u)~[silu]"), Texts{});
  EXPECT_EQ(Changes(before, "k | k | u=x*3~[mul] | z=f(u)~[silu]"), Texts{"split 2 > 2,3"});
  EXPECT_EQ(Changes(before, "k | k | y=x*2~[mul] z=g(y)~[gelu]"), Texts{"regrouped 2 > 2"});
  EXPECT_EQ(Changes("f:~mul | k | k | k", "k | k | k | g:~mul"), (Texts{"removed 0", "added 3"}));
}

TEST(DiffTest, SurvivesRenumberedOperators) {
  EXPECT_EQ(Changes("Conv_0 Relu_1 | Conv_2 Relu_3 | Conv_4 Add_5 | Conv_6 Relu_7",
                    "Pad_0 | Conv_1 Relu_2 | Conv_3 Relu_4 | Conv_5 | Add_6 | Conv_7 Relu_8"),
            (Texts{"added 0", "split 2 > 3,4"}));
}

TEST(DiffTest, CountersCountUnlessTheRunWasRenumbered) {
  EXPECT_EQ(Changes("op_0 op_1 | op_2", "op_0 op_2 | op_1"), Texts{"regrouped 0,1 > 0,1"});
  EXPECT_EQ(Changes("op_0 op_1 | op_2", "op_0 op_1 | op_3"), (Texts{"removed 1", "added 1"}));
}

TEST(OutlineTest, DoesNotDependOnTheOrderOfUniqueKeys) {
  const Sketch sketch("l10 | l9 l2 | l1");
  EXPECT_TRUE(Compare(sketch.outline(), Sketch("l1 | l2 l9 | l10").outline()) == 0);
  std::string keys;
  for (const Outline::Operator& op : sketch.outline().operators) keys += op.key;
  EXPECT_EQ(keys, "l1l2l9l10");
}

TEST(OutlineTest, LeavesOutAKernelOfUnknownOriginUnlessAllAre) {
  Graph graph;
  const NodeId unknown = graph.AddNode({.kind = NodeKind::kKernel, .text = "memcpy"});
  const NodeId single =
      graph.AddNode({.kind = NodeKind::kKernel, .text = "add", .role = Role::kSingle});
  const Outline both = OutlineOf(graph, std::vector{unknown, single});
  ASSERT_EQ(both.kernels.size(), 1U);
  EXPECT_EQ(both.operators[0].key, "add");
  EXPECT_EQ(OutlineOf(graph, std::vector{unknown}).operators[0].key, "memcpy");
}

}  // namespace
}  // namespace opblame::trace
