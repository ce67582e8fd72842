// All inputs here are synthetic.
#include <map>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "parser/inductor/join.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser::inductor {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::Pair;
using testing::Unwrap;

std::string Artifact(std::string_view name, std::string_view payload, std::string_view more = "") {
  std::string record = fmt::format(
      R"(V0101 00:00:00.0 1 log.py:1] {{"artifact": {{"name": "{}"}}, "frame_id": 0, "frame_compile_id": 0{}}})"
      "\n\t",
      name, more);
  for (const char character : payload)
    record += character == '\n' ? "\n\t" : std::string(1, character);
  return record + '\n';
}

std::string Mapping(std::string_view kernels, std::string_view post_to_pre = "",
                    std::string_view more = "") {
  return Artifact(
      "inductor_provenance_tracking_node_mappings",
      fmt::format(R"({{"postToPre": {{{}}}, "cppCodeToPost": {{{}}}}})", post_to_pre, kernels),
      more);
}

std::string Stacks(std::string_view json) {
  return Artifact("inductor_provenance_tracking_kernel_stack_traces", json);
}

std::string Frame(std::string_view file, int line, std::string_view code) {
  return fmt::format(R"(  File \"{}\", line {}, in forward\n    {}\n)", file, line, code);
}

std::string Span(std::string_view category, std::string_view name, int start, int us,
                 std::string_view args = "") {
  return fmt::format(
      R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 1, "tid": 1, "ts": {}, "dur": {}, "args": {{{}}}}})",
      category, name, start, us, args);
}
std::string Op(std::string_view name, int start, int us, int id = 0) {
  return Span("cpu_op", name, start, us, fmt::format(R"("External id": {})", id));
}
std::string GpuKernel(std::string_view name, int us, int id, int correlation = 0) {
  return Span("kernel", name, 5000, us,
              fmt::format(R"("External id": {}.0, "correlation": {})", id, correlation));
}
const std::string kRegion = Op("Torch-Compiled Region: 0/0", 0, 1000, 99);
const std::string kGraphCall = Span("user_annotation", "## Call CompiledFxGraph None ##", 1, 100);

class InductorTest : public ::testing::Test {
 protected:
  Log ReadLog(std::string text) {
    return Unwrap(ReadLogs(std::vector{File::InMemory("log", std::move(text))}, problems));
  }

  // Microseconds by kernel key. Those of no kernel in the log are under "?" and their name.
  std::map<std::string, int64_t> Joined(std::string log_text,
                                        const std::vector<std::string>& events) {
    const Log log = ReadLog(std::move(log_text));
    const File file =
        File::InMemory("trace", fmt::format(R"({{"traceEvents": [{}]}})", fmt::join(events, ",")));
    const Times times = Join(log, Unwrap(ReadKinetoTrace(file, problems)), problems);
    std::map<std::string, int64_t> us;
    for (const KernelTime& time : times.kernels)
      us[log.graphs[time.graph].kernels[time.kernel].key] += time.ns.total / 1000;
    for (const OtherTime& time : times.others) us["?" + time.name] += time.ns.total / 1000;
    return us;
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

TEST_F(InductorTest, JoinsGpuKernelsThroughTheirOperatorsInAnyOrderOfHandles) {
  EXPECT_THAT(
      Joined(
          Mapping(R"("triton_poi_0:1": [], "extern_kernels.mm:2": [], "extern_kernels.mm:3": [])"),
          {GpuKernel("gemm", 7, 1), GpuKernel("split_k", 1, 1), GpuKernel("triton_poi_0", 20, 2),
           GpuKernel("gemm", 300, 4), GpuKernel("loss", 4000, 5), Op("aten::inner", 31, 2, 4),
           Op("aten::mm", 30, 5, 3), Op("aten::mm", 10, 5, 1), Op("triton_poi_0", 20, 5, 2),
           Op("aten::mean", 2000, 5, 5), kRegion}),
      ElementsAre(Pair("?loss", 4000), Pair("extern_kernels.mm:2", 8),
                  Pair("extern_kernels.mm:3", 300), Pair("triton_poi_0:1", 20)));
  EXPECT_THAT(problems.list(), IsEmpty());
}

TEST_F(InductorTest, AKeyWithoutAHandleTakesEveryCall) {
  EXPECT_THAT(Joined(Mapping(R"("extern_kernels.mm": [])"),
                     {kRegion, Op("aten::mm", 10, 5), Op("aten::mm", 20, 6)}),
              ElementsAre(Pair("extern_kernels.mm", 11)));
}

TEST_F(InductorTest, JoinsTheReplayOfACudaGraphByOrder) {
  EXPECT_THAT(
      Joined(
          Mapping(R"("extern_kernels.mm:1": [], "extern_kernels.mm:2": [], "triton_poi_0:3": [])"),
          {kRegion, kGraphCall,
           Span("cuda_runtime", "cudaGraphLaunch", 10, 5, R"("correlation": 8)"),
           GpuKernel("gemm", 1, 99, 8), GpuKernel("gemm", 2, 99, 8),
           GpuKernel("triton_poi_0", 3, 99, 8)}),
      ElementsAre(Pair("extern_kernels.mm:1", 1), Pair("extern_kernels.mm:2", 2),
                  Pair("triton_poi_0:3", 3)));
}

TEST_F(InductorTest, ACustomOpWithoutAnEventGetsTheOpsThatItCalls) {
  EXPECT_THAT(
      Joined(
          Mapping(
              R"("torch.ops.my.op.default:1": [], "cpp_fused_0:2": [], "extern_kernels.mm:3": [])"),
          {kRegion, kGraphCall, Op("aten::mm", 10, 1), Op("aten::sin", 20, 2),
           Op("graph_0_cpp_fused_0", 30, 4), Op("aten::mm", 40, 8)}),
      ElementsAre(Pair("cpp_fused_0:2", 4), Pair("extern_kernels.mm:3", 8),
                  Pair("torch.ops.my.op.default:1", 3)));
}

TEST_F(InductorTest, NamesTheSettingThatRecordsCppKernels) {
  EXPECT_THAT(
      Joined(Mapping(R"("cpp_fused_0:1": [], "extern_kernels.mm:2": [])"),
             {kRegion, kGraphCall, Op("aten::mm", 40, 30)}),
      ElementsAre(Pair("?(C++ kernels without events)", 70), Pair("extern_kernels.mm:2", 30)));
  ExpectProblem("no_cpp_time");
}

TEST_F(InductorTest, DoesNotJoinAnotherModelsTrace) {
  EXPECT_THAT(
      Joined(Mapping(R"("cpp_fused_a:1": [], "extern_kernels.mm:2": [])"),
             {kRegion, kGraphCall, Op("graph_0_cpp_fused_b", 10, 1), Op("aten::mm", 40, 2)}),
      ElementsAre(Pair("?aten::mm", 2), Pair("?cpp_fused_b", 1)));
  ExpectProblem("unknown_graph");
}

TEST_F(InductorTest, AnEagerTraceCountsItsOutermostOperators) {
  EXPECT_THAT(Joined("", {Op("autograd::engine::evaluate_function: X", 0, 50),
                          Op("aten::linear", 1, 9), Op("aten::mm", 2, 5), Op("aten::bad", 70, -1)}),
              ElementsAre(Pair("?aten::linear", 9)));
  ExpectProblem("bad_event");
}

TEST(KinetoTest, IsNotAnyChromeTrace) {
  EXPECT_FALSE(IsKinetoTrace(File::InMemory("t", R"([{"ph": "X", "cat": "cpu_op"}])")));
  EXPECT_TRUE(IsKinetoTrace(File::InMemory("t", R"({"schemaVersion": 1, "traceEvents": []})")));
  EXPECT_FALSE(
      IsKinetoTrace(File::InMemory("t", R"({"displayTimeUnit": "ns", "traceEvents": []})")));
}

}  // namespace
}  // namespace opblame::parser::inductor
