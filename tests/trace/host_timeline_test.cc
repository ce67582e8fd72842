#include "trace/host_timeline.h"

#include <map>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "trace/blame.h"

namespace opblame::trace {
namespace {

using ::testing::ElementsAre;

class HostTimelineTest : public ::testing::Test {
 protected:
  // Spans go to this thread.
  uint32_t thread = 0;

  void Add(SpanType type, int64_t start_ns, int64_t end_ns, uint32_t sequence = 0) {
    const auto is_same = [&](const SpanType& other) {
      return type.frame != kNoFrame && other.frame == type.frame;
    };
    const uint32_t id = std::ranges::find_if(types_, is_same) - types_.begin();
    if (id == types_.size()) types_.push_back(type);
    timeline.Add({start_ns, end_ns, id, thread, ++span_count_, sequence,
                  sequence != 0 && type.phase == Phase::kBackward});
  }

  SpanType Function(std::string_view name) { return {stacks_.Intern({.name = name})}; }
  SpanType Module(std::string_view name) { return {stacks_.Intern({FrameKind::kModule, name})}; }
  SpanType Range(std::string_view name) { return {stacks_.Intern({FrameKind::kRange, name})}; }
  SpanType Op(std::string_view name, Claim claim = Claim::kStrongest) {
    return {stacks_.Intern({FrameKind::kOperator, name}), claim};
  }
  SpanType AutogradNode(std::string_view name) {
    return {Op(name).frame, Claim::kWeak, Phase::kBackward};
  }

  void LaunchAt(std::initializer_list<int64_t> times) {
    for (const int64_t ns : times) Add({.is_launch = true}, ns, ns + 1);
  }

  // Each launch in order of time, as "backward: Net fc mm".
  std::vector<std::string> Walk() {
    std::vector<std::string> launches;
    plan = std::move(timeline).Walk(types_, stacks_, [&](const Span& span, const auto& locate) {
      const CallSite site = sites[span.start_ns] = locate();
      if (!types_[span.type].is_launch) return;
      std::string& text = launches.emplace_back(NameOf(site.phase)).append(":");
      for (const FrameId id : stacks_.FramesOf(site.stack))
        text.append(" ").append(stacks_.frame(id).name);
    });
    return launches;
  }

  HostTimeline timeline;
  StepPlan plan;
  std::map<int64_t, CallSite> sites;  // By start.

 private:
  Stacks stacks_;
  std::vector<SpanType> types_;
  uint32_t span_count_ = 0;
};

TEST_F(HostTimelineTest, NestsEachThreadByTime) {
  LaunchAt({90, 10, 50, 200});
  Add(Op("mm"), 10, 20);
  Add(Module("Net"), 10, 60);
  Add(Function("forward"), 10, 60);
  Add(Function("main"), 0, 100);
  thread = 1;
  LaunchAt({15});
  EXPECT_THAT(Walk(), ElementsAre("forward: main Net forward mm", "forward:",
                                  "forward: main Net forward", "forward: main", "forward:"));
}

TEST_F(HostTimelineTest, TheOutermostOperatorWithTheStrongestClaimLaunches) {
  Add(Op("OuterFunction", Claim::kWeak), 0, 100);
  Add(Op("InnerFunction", Claim::kWeak), 5, 95);
  Add(Op("my::gemm", Claim::kStrong), 10, 90);
  Add(Op("aten::linear"), 20, 80);
  Add(Op("aten::addmm"), 30, 70);
  LaunchAt({7, 15, 40});
  EXPECT_THAT(Walk(),
              ElementsAre("forward: InnerFunction", "forward: my::gemm", "forward: aten::linear"));
  EXPECT_EQ(sites[40].call, sites[10].span);
}

TEST_F(HostTimelineTest, AProgramHidesTheOperatorsAroundIt) {
  Add(Op("outer"), 0, 100);
  Add({.is_program = true}, 10, 90);
  Add(Op("inner"), 20, 30);
  LaunchAt({25, 50});
  EXPECT_THAT(Walk(), ElementsAre("forward: inner", "forward:"));
  EXPECT_EQ(sites[25].program, sites[10].span);
  EXPECT_TRUE(sites[0].holds_modules);
  EXPECT_FALSE(sites[20].holds_modules);
}

// As when a range is entered within a function, and outlives it.
TEST_F(HostTimelineTest, FramesAndRangesNeedNotNest) {
  Add(Function("main"), 0, 100);
  Add(Function("enter"), 10, 30);
  Add(Range("loss"), 20, 70);
  Add(Function("exit"), 60, 80);
  LaunchAt({25, 40, 65, 75, 90});
  EXPECT_THAT(Walk(),
              ElementsAre("forward: main enter loss", "forward: main loss",
                          "forward: main loss exit", "forward: main exit", "forward: main"));
}

TEST_F(HostTimelineTest, AllowsForRoundedTimes) {
  Add(Op("a"), 0, 11);
  Add(Op("b"), 10, 20);
  LaunchAt({10});
  Add({.is_launch = true}, 20, 20);
  EXPECT_THAT(Walk(), ElementsAre("forward: b", "forward: b"));
}

TEST_F(HostTimelineTest, BackwardWorkHasTheStackOfTheLastOperatorWithItsNumber) {
  Add(Module("Net"), 0, 50);
  Add(Op("view"), 5, 8, 7);
  Add(Module("fc"), 10, 30);
  Add(Op("linear"), 15, 25, 7);
  thread = 1;
  Add(AutogradNode("LinearBackward"), 100, 130, 7);
  Add(Function("hook"), 105, 125);
  Add(Op("mm"), 110, 120);
  Add(AutogradNode("AccumulateGrad"), 140, 150);
  Add(AutogradNode("EarlierBackward"), 160, 170, 3);
  LaunchAt({115, 145, 165});
  EXPECT_THAT(Walk(), ElementsAre("backward: Net fc linear mm", "backward: AccumulateGrad",
                                  "backward: EarlierBackward"));
}

TEST_F(HostTimelineTest, ALinkOverridesANumberThatRepeats) {
  Add(Op("linked"), 10, 20, 7);
  thread = 1;
  Add(Op("later"), 30, 40, 7);
  Add(AutogradNode("Node"), 100, 110, 7);
  Add(AutogradNode("Node"), 120, 130, 7);
  timeline.AddLink({{0, 10}, {1, 100}});
  LaunchAt({105, 125});
  EXPECT_THAT(Walk(), ElementsAre("backward: linked Node", "backward: later Node"));
}

TEST_F(HostTimelineTest, ARecomputedModuleHasItsOwnPathAndNotTheNodes) {
  Add(Module("Net"), 0, 50);
  Add(Module("block"), 10, 30);
  Add(Module("act"), 35, 45);
  Add(Op("relu"), 37, 43, 7);
  thread = 1;
  Add(AutogradNode("ReluBackward"), 100, 200, 7);
  Add(Module("block"), 110, 150);
  Add(Module("fc"), 115, 145);
  Add(Op("mm"), 120, 130);
  Add(Op("threshold"), 160, 170);
  LaunchAt({125, 165});
  EXPECT_THAT(Walk(),
              ElementsAre("recompute: Net block fc mm", "backward: Net act relu threshold"));
}

TEST_F(HostTimelineTest, RecomputingStartsOnlyWithinANodeAndTheOptimizerAnywhere) {
  Add({.phase = Phase::kRecompute}, 0, 10);
  Add(AutogradNode("Node"), 20, 50);
  Add({.phase = Phase::kRecompute}, 30, 40);
  Add({.phase = Phase::kOptimizer}, 60, 70);
  LaunchAt({5, 35, 65});
  EXPECT_THAT(Walk(), ElementsAre("forward:", "recompute: Node", "optimizer:"));
}

TEST_F(HostTimelineTest, StepsAreTheModelsCallsAndNotItsLayers) {
  Add(Range("whole loop"), 0, 300);
  for (const int64_t ns : {10, 110}) {
    Add(Module("Net"), ns, ns + 80);
    for (const int64_t at : {ns + 10, ns + 30, ns + 50}) Add(Module("layer"), at, at + 20);
  }
  Walk();
  EXPECT_EQ(plan.source, StepSource::kRepeats);
  EXPECT_THAT(plan.steps, ElementsAre(Interval{10, 110}, Interval{110, 190}));
}

TEST_F(HostTimelineTest, MarksComeBeforeRepeats) {
  Add({.is_step = true}, 0, 100);
  Add(Module("Net"), 10, 20);
  Add(Module("Net"), 30, 40);
  Walk();
  EXPECT_EQ(plan.source, StepSource::kMarks);
  EXPECT_THAT(plan.steps, ElementsAre(Interval{0, 100}));
}

TEST_F(HostTimelineTest, LeavesOutFramesThatAreTooDeep) {
  for (int64_t ns = 0; ns < 2000; ++ns) Add(Function("f"), ns, 5000 - ns);
  LaunchAt({2500});
  EXPECT_EQ(std::ranges::count(Walk().at(0), ' '), kMaxStackDepth);
}

}  // namespace
}  // namespace opblame::trace
