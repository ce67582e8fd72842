// Joining a trace to a log. All inputs here are synthetic.
#include <map>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "service/ingest/ingest.h"
#include "tests/parser/inductor/synthetic_log.h"
#include "tests/support/status_matchers.h"

namespace opblame::ingest {
namespace {

using parser::File;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using testing::Mapping;
using ::testing::Pair;
using testing::Unwrap;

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

class PyTorchTest : public ::testing::Test {
 protected:
  // Microseconds by kernel key. Those of no kernel in the log are under "?" and their name.
  std::map<std::string, int64_t> Joined(const std::string& log,
                                        const std::vector<std::string>& events) {
    const std::string json = fmt::format(R"({{"traceEvents": [{}]}})", fmt::join(events, ","));
    const ingest::Run run = Unwrap(ReadRun(
        std::vector{File::InMemory("compile.log", log), File::InMemory("trace.json", json)}));
    problems = run.problems;
    std::map<std::string, int64_t> us;
    for (const trace::Sample& sample : run.ranks.at(0).samples) {
      if (sample.kernel == trace::kNoNode) continue;
      const std::string name(run.graph.node(sample.kernel).text);
      const bool is_logged = log.find('"' + name + '"') != std::string::npos;
      us[is_logged ? name : "?" + name] += sample.time.total_ns / 1000;
    }
    return us;
  }

  void ExpectProblem(std::string_view kind) {
    EXPECT_THAT(problems.list(), ElementsAre(Field(&parser::Problem::kind, kind)));
  }

  parser::Problems problems;
};

TEST_F(PyTorchTest, JoinsGpuKernelsThroughTheirOperatorsInAnyOrderOfHandles) {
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

TEST_F(PyTorchTest, AKeyWithoutAHandleTakesEveryCall) {
  EXPECT_THAT(Joined(Mapping(R"("extern_kernels.mm": [])"),
                     {kRegion, Op("aten::mm", 10, 5), Op("aten::mm", 20, 6)}),
              ElementsAre(Pair("extern_kernels.mm", 11)));
}

TEST_F(PyTorchTest, JoinsTheReplayOfACudaGraphByOrder) {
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

TEST_F(PyTorchTest, ACustomOpWithoutAnEventGetsTheOpsThatItCalls) {
  EXPECT_THAT(
      Joined(
          Mapping(
              R"("torch.ops.my.op.default:1": [], "cpp_fused_0:2": [], "extern_kernels.mm:3": [])"),
          {kRegion, kGraphCall, Op("aten::mm", 10, 1), Op("aten::sin", 20, 2),
           Op("graph_0_cpp_fused_0", 30, 4), Op("aten::mm", 40, 8)}),
      ElementsAre(Pair("cpp_fused_0:2", 4), Pair("extern_kernels.mm:3", 8),
                  Pair("torch.ops.my.op.default:1", 3)));
}

TEST_F(PyTorchTest, NamesTheSettingThatRecordsCppKernels) {
  EXPECT_THAT(
      Joined(Mapping(R"("cpp_fused_0:1": [], "extern_kernels.mm:2": [])"),
             {kRegion, kGraphCall, Op("aten::mm", 40, 30)}),
      ElementsAre(Pair("?(C++ kernels without events)", 70), Pair("extern_kernels.mm:2", 30)));
  ExpectProblem("no_cpp_time");
}

TEST_F(PyTorchTest, DoesNotJoinAnotherModelsTrace) {
  EXPECT_THAT(
      Joined(Mapping(R"("cpp_fused_a:1": [], "extern_kernels.mm:2": [])"),
             {kRegion, kGraphCall, Op("graph_0_cpp_fused_b", 10, 1), Op("aten::mm", 40, 2)}),
      ElementsAre(Pair("?aten::mm", 2), Pair("?cpp_fused_b", 1)));
  ExpectProblem("unknown_graph");
}

TEST_F(PyTorchTest, AnEagerTraceCountsItsOutermostOperators) {
  EXPECT_THAT(Joined("", {Op("autograd::engine::evaluate_function: X", 0, 50),
                          Op("aten::linear", 1, 9), Op("aten::mm", 2, 5), Op("aten::bad", 70, -1)}),
              ElementsAre(Pair("?aten::linear", 9)));
  ExpectProblem("bad_event");
}

}  // namespace
}  // namespace opblame::ingest
