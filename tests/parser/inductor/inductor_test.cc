// All inputs here are synthetic.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "parser/inductor/join.h"
#include "tests/parser/inductor/synthetic_log.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser::inductor {
namespace {

using testing::Artifact;
using ::testing::ElementsAre;
using ::testing::Field;
using testing::Mapping;
using testing::Unwrap;

std::string Stacks(std::string_view json) {
  return Artifact("inductor_provenance_tracking_kernel_stack_traces", json);
}

std::string Frame(std::string_view file, int line, std::string_view code) {
  return fmt::format(R"(  File \"{}\", line {}, in forward\n    {}\n)", file, line, code);
}

class InductorTest : public ::testing::Test {
 protected:
  Log ReadLog(std::string text) {
    return Unwrap(ReadLogs(std::vector{File::InMemory("log", std::move(text))}, problems));
  }

  void ExpectProblem(std::string_view kind) {
    EXPECT_THAT(problems.list(), ElementsAre(Field(&Problem::kind, kind)));
  }

  Problems problems;
};

TEST_F(InductorTest, BlamesTheUsersFrameAndNotPyTorchs) {
  const std::string linear = "/env/site-packages/torch/nn/modules/linear.py";
  const auto stack = [&](int line) {
    return Frame("/home/torch/m.py", line, "x = self.fc(x)") +
           Frame(linear, 134, "return F.linear(x)");
  };
  const Log log = ReadLog(
      Artifact(
          "before_pre_grad_graph",
          "# File: " + linear +
              ":134 in forward, code: return F.linear(x)\na = torch._C._nn.linear(x)\nb = a * 2") +
      Mapping(R"("k:1": ["mm"], "k:2": ["mm_1"])", R"("mm": ["a"], "mm_1": ["b"])") +
      Stacks(
          fmt::format(R"({{"k:1": ["{}"], "k:2": ["{}", "{}"]}})", stack(5), stack(7), stack(6))));
  const Graph& graph = log.graphs.at(0);
  EXPECT_THAT(graph.pre_grad, ElementsAre(Field(&Node::op, "linear"), Field(&Node::op, "*")));
  EXPECT_EQ(graph.pre_grad[0].source->line, 5);
  EXPECT_EQ(graph.pre_grad[0].source->module, "fc");
  // Either of two lines may have made `b`, so they are the kernel's and not the node's.
  EXPECT_FALSE(graph.pre_grad[1].source);
  EXPECT_THAT(graph.kernels[1].other_sources,
              ElementsAre(Field(&Source::line, 6), Field(&Source::line, 7)));
}

TEST_F(InductorTest, TellsRepeatedLayersApart) {
  std::string printed, kernels, links, stacks;
  for (const int i : {0, 1}) {
    printed += fmt::format(
        "# File: m.py:3 in forward, code: x = self.fc(x)\n"
        "fc{0} = linear(x, l_self_modules_layers_modules_{0}_modules_fc_parameters_weight_)\n"
        "# File: m.py:4 in forward, code: return x.relu()\nrelu{0} = fc{0}.relu()\n",
        i);
    kernels += fmt::format(R"("k:{0}": ["a{0}", "b{0}"],)", i);
    links += fmt::format(R"("a{0}": ["fc{0}"], "b{0}": ["relu{0}"],)", i);
    stacks += fmt::format(R"("k:{0}": ["{1}{2}", "{1}{3}"],)", i, Frame("m.py", 9, "x = layer(x)"),
                          Frame("m.py", 3, "x = self.fc(x)"), Frame("m.py", 4, "return x.relu()"));
  }
  const Log log = ReadLog(Artifact("before_pre_grad_graph", printed) + Mapping(kernels, links) +
                          Stacks("{" + stacks + "}"));
  std::vector<std::string> modules;
  for (const Node& node : log.graphs.at(0).pre_grad) {
    EXPECT_EQ(node.source->call_path, "layer");
    modules.push_back(node.source->module);
  }
  EXPECT_THAT(modules, ElementsAre("layers/0/fc", "layers/0", "layers/1/fc", "layers/1"));
}

TEST_F(InductorTest, RanksThatAgreeShareAGraph) {
  const Log log = ReadLog(Mapping(R"("k:1": ["a"])", "", R"(, "rank": 0)") +
                          Mapping(R"("k:1": ["b"])", "", R"(, "rank": 1)") +
                          Mapping(R"("k:1": ["a"])", "", R"(, "rank": 2)"));
  EXPECT_THAT(log.graphs, ElementsAre(Field(&Graph::ranks, ElementsAre(0, 2)),
                                      Field(&Graph::ranks, ElementsAre(1))));
}

TEST_F(InductorTest, WarnsOfAWarmCache) {
  const Log log =
      ReadLog(Mapping(R"("k:1": ["mm"])", R"("mm": ["a"])") +
              Stacks(fmt::format(R"({{"k:1": ["{}"]}})", Frame("m.py", 3, "a = x @ y"))) +
              Artifact("fx_graph_cache_hit", R"({"key": "f1"})"));
  ExpectProblem("stale_lines");
  EXPECT_TRUE(log.graphs.at(0).pre_grad.at(0).source->inferred);
}

TEST_F(InductorTest, KeepsWhatADamagedLogHolds) {
  const std::string whole =
      "stray text\n" + Mapping(R"("k:1": ["a"], "k:2": ["b"])", "", R"(, "has_payload": "00")");
  const Log log = ReadLog(whole.substr(0, whole.find("k:2")));
  EXPECT_THAT(log.graphs.at(0).kernels, ElementsAre(Field(&Kernel::key, "k:1")));
  EXPECT_THAT(problems.list(), ElementsAre(Field(&Problem::kind, "bad_record"),
                                           Field(&Problem::kind, "bad_checksum"),
                                           Field(&Problem::kind, "bad_json")));
}

TEST_F(InductorTest, JoinsTheNthCallOfANameToTheNthKernel) {
  const Log log = ReadLog(
      Mapping(R"("extern_kernels.mm:1": [], "triton_poi_0:2": [], "extern_kernels.mm:3": [])"));
  const Joiner joiner(log);
  GraphRun run = {.region = "Torch-Compiled Region: 0/0",
                  .calls = {{"aten::mm"}, {"triton_poi_0"}, {"aten::mm"}}};
  EXPECT_THAT(joiner.Join(run, 0).value().kernels, ElementsAre(0, 1, 2));
  run.calls[1] = {"triton_poi_9"};
  EXPECT_FALSE(joiner.Join(run, 0));
  EXPECT_EQ(joiner.OnlySiteOf("triton_poi_0").value().kernel, 1);
  EXPECT_FALSE(joiner.OnlySiteOf("aten::mm"));
}

}  // namespace
}  // namespace opblame::parser::inductor
