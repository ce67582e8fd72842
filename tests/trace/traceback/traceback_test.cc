#include "trace/traceback.h"

#include <gmock/gmock.h>

namespace opblame::trace {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Texts = std::vector<std::string>;

TEST(FormatTraceback, TellsEqualTextsApartByTheirNodes) {
  Graph graph;
  const NodeId guilty = graph.AddNode({.text = "first"});
  const NodeId innocent = graph.AddNode({.text = "second"});
  const NodeId failed = graph.AddNode({.text = "same\n"});
  graph.AddStep({guilty, failed, "unroll"});
  graph.AddStep({innocent, graph.AddNode({.text = "same\n"}), "inline"});

  EXPECT_EQ(FormatTraceback(graph, ChainsInto(graph, failed).chains[0],
                            {"typing", "TypeError", "no\ngood"}),
            "==== AOA Traceback (related chain) ====\n"
            "| Origin AOA Statement\n"
            "|-> first\n"
            "    | unroll\n"
            "    |-> same \n"
            "        | Error\n"
            "        |-> (TypeError [typing]) no good\n"
            "=======================================");
}

TEST(Traceback, FollowsTheLastParentAndEndsOnCycles) {
  Traceback traceback;
  traceback.RecordChildren("a", Texts{"c"});
  traceback.RecordChildren("b", Texts{"c", "b"});
  traceback.RegisterRoots(Texts{"c"});
  EXPECT_THAT(traceback.BuildChain("c"), ElementsAre("b", "c"));
  EXPECT_THAT(traceback.BuildChain("unknown"), ElementsAre("unknown"));
  traceback.RecordChildren("c", Texts{"b"});
  EXPECT_THAT(traceback.BuildChain("b"), ElementsAre("c", "b"));
}

TEST(Traceback, FormatsTheLastErrorAndKeepsAll) {
  Traceback traceback;
  EXPECT_THAT(traceback.Format(), HasSubstr("(No trace records)"));
  traceback.RecordChildren("a", Texts{"b"});
  traceback.AddError({{"one", "", "early"}, {"a"}});
  traceback.AddError({{"two", "", "late"}, {"a", "b", "unrecorded"}});

  std::string logged;
  traceback.Log([&](std::string_view text) { logged = text; });
  EXPECT_THAT(logged, HasSubstr("| Expanded\n    |-> b\n        | two\n"));
  EXPECT_THAT(logged, HasSubstr("(Error [two]) late"));
  EXPECT_THAT(logged, Not(HasSubstr("early")));
  EXPECT_THAT(traceback.Format(traceback.errors()[0]), HasSubstr("early"));
}

}  // namespace
}  // namespace opblame::trace
