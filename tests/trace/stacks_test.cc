#include "trace/stacks.h"

#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opblame::trace {
namespace {

using ::testing::ElementsAre;

TEST(StacksTest, KeepsEachFrameAndStackOnce) {
  Stacks stacks;
  const FrameId f = stacks.Intern({.name = "f", .file = "a.py", .line = 1});
  const StackId twice = stacks.Push(stacks.Push(kEmptyStack, f), f);
  EXPECT_EQ(stacks.Push(stacks.parent(twice), {.name = "f", .file = "a.py", .line = 1}), twice);
  EXPECT_THAT(stacks.FramesOf(twice), ElementsAre(f, f));
  EXPECT_EQ(stacks.stack_count(), 3);
  EXPECT_FALSE(stacks.Has(FrameKind::kLine));
  for (const Frame& other : std::vector<Frame>{{FrameKind::kLine, "f", "a.py", 1},
                                               {FrameKind::kFunction, "g", "a.py", 1},
                                               {FrameKind::kFunction, "f", "b.py", 1},
                                               {FrameKind::kFunction, "f", "a.py", 2},
                                               {FrameKind::kFunction, "f", "a.py", 1, "detail"}})
    EXPECT_EQ(stacks.frame(stacks.Intern(other)), other);
  EXPECT_TRUE(stacks.Has(FrameKind::kLine));
}

TEST(StacksTest, OwnsItsStringsAcrossAMove) {
  Stacks first;
  std::string name = "forward";
  const Frame frame = first.frame(first.Intern({.name = name}));
  name = "changed";
  const Stacks second = std::move(first);
  EXPECT_EQ(frame.name, "forward");
  EXPECT_EQ(second.frame(0), frame);
}

TEST(StacksTest, ImportsWhatIsWantedAndItsCallers) {
  Stacks other;
  const StackId outer = other.Push(kEmptyStack, {.name = "main"});
  other.Push(outer, {.name = "load"});
  other.Push(outer, {.name = "train"});
  Stacks stacks;
  stacks.Push(kEmptyStack, {.name = "train"});
  EXPECT_THAT(stacks.Import(other, {false, false, false, true}), ElementsAre(0, 2, 0, 3));
  EXPECT_THAT(stacks.FramesOf(3), ElementsAre(1, 0));
  EXPECT_EQ(stacks.frame_count(), 2);
  EXPECT_THAT(stacks.Import(other), ElementsAre(0, 2, 4, 3));
}

}  // namespace
}  // namespace opblame::trace
