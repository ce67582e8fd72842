#include "trace/run.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opblame::trace {
namespace {

using ::testing::ElementsAre;

// One kernel, which takes `first_ns` in the first step and a nanosecond more in each later one.
Rank WindowOf(NodeId kernel, int64_t step_count, int64_t first_ns) {
  Rank rank = {.unjoined_ns = 1,
               .wall = {1, 2, 3, 4},
               .steps = {StepSource::kMarks, step_count},
               .samples = {{.kernel = kernel}}};
  for (int64_t i = 0; i < step_count; ++i) {
    rank.steps.kept.push_back({i, 10 * (first_ns + i)});
    rank.samples[0].time.Add(rank.step_ns.emplace_back(first_ns + i));
  }
  return rank;
}

TEST(AddWindow, AppendsStepsAndAddsUpEqualSamples) {
  Rank rank = {.number = 3};
  AddWindow(WindowOf(5, 2, 10), rank);
  AddWindow(WindowOf(4, 1, 20), rank);
  AddWindow(WindowOf(5, 1, 7), rank);
  EXPECT_EQ(rank.number, 3);
  EXPECT_EQ(rank.unjoined_ns, 3);
  EXPECT_EQ(rank.wall, (WallTime{3, 6, 9, 12}));
  EXPECT_EQ(rank.steps,
            (StepSummary{StepSource::kMarks, 4, {{0, 100}, {1, 110}, {2, 200}, {3, 70}}}));
  EXPECT_THAT(rank.samples, ElementsAre(Sample{.kernel = 4, .time = {1, 20, 20, 20}},
                                        Sample{.kernel = 5, .time = {3, 28, 7, 11}}));
  EXPECT_THAT(rank.step_ns, ElementsAre(0, 0, 20, 0, 10, 11, 0, 7));
}

TEST(AddWindow, AWindowWithoutWorkIsNoStep) {
  Rank rank = WindowOf(0, 2, 10);
  AddWindow({.wall = {.idle_ns = 5}}, rank);
  EXPECT_EQ(rank.steps.count, 2);
  EXPECT_EQ(rank.wall.idle_ns, 9);
}

TEST(AddWindow, KeepsEveryOtherOf32Steps) {
  Rank rank = WindowOf(0, 16, 100);
  AddWindow(WindowOf(0, 16, 116), rank);
  EXPECT_EQ(rank.steps.count, 32);
  ASSERT_EQ(rank.steps.kept.size(), 16);
  for (int64_t i = 0; i < 16; ++i) {
    EXPECT_EQ(rank.steps.kept[i], (KeptStep{2 * i, 1000 + 20 * i}));
    EXPECT_EQ(rank.step_ns.at(i), 100 + 2 * i);
  }
}

}  // namespace
}  // namespace opblame::trace
