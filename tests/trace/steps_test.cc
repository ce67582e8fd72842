#include "trace/steps.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opblame::trace {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;

auto IsWholeProfile() { return FieldsAre(StepSource::kWholeProfile, IsEmpty(), false); }

TEST(MarkedSteps, AreSortedAndApart) {
  EXPECT_THAT(MarkedSteps({{50, 70}, {0, 10}, {0, 30}, {5, 30}, {28, 40}, {50, 70}}),
              FieldsAre(StepSource::kMarks,
                        ElementsAre(Interval{0, 28}, Interval{28, 40}, Interval{50, 70}), false));
  EXPECT_THAT(MarkedSteps({}), IsWholeProfile());
}

TEST(RepeatedSteps, StartWithTheRarestCallee) {
  const std::vector<OutermostCall> calls = {{1, {150, 160}}, {2, {100, 130}}, {1, {40, 50}},
                                            {1, {50, 60}},   {2, {0, 30}},    {1, {160, 175}}};
  EXPECT_THAT(
      RepeatedSteps(calls),
      FieldsAre(StepSource::kRepeats, ElementsAre(Interval{0, 100}, Interval{100, 175}), true));
}

TEST(RepeatedSteps, StartWithTheEarliestOfCalleesThatAreEquallyRare) {
  const std::vector<OutermostCall> calls = {
      {2, {0, 10}}, {1, {10, 40}}, {2, {50, 60}}, {1, {60, 90}}};
  EXPECT_THAT(RepeatedSteps(calls).steps, ElementsAre(Interval{0, 50}, Interval{50, 90}));
}

TEST(RepeatedSteps, OnlyABriefSingleCallIsSetUp) {
  const auto after_set_up = [](int64_t ns) {
    return RepeatedSteps(
        std::vector<OutermostCall>{{1, {0, ns}}, {2, {100, 200}}, {2, {200, 300}}});
  };
  EXPECT_THAT(after_set_up(19).steps, ElementsAre(Interval{100, 200}, Interval{200, 300}));
  EXPECT_THAT(after_set_up(20), IsWholeProfile());
  EXPECT_THAT(RepeatedSteps({}), IsWholeProfile());
}

}  // namespace
}  // namespace opblame::trace
