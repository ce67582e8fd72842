// The facts that the reference data's READMEs give about records that a run does not keep.
#include <set>

#include <gtest/gtest.h>

#include "parser/inductor/join.h"
#include "parser/xla/programs.h"
#include "parser/xla/xplane.h"
#include "tests/support/files.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser {
namespace {

using ::testing::IsEmpty;
using testing::Unwrap;

class ReadersTest : public ::testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_SHARED_DATA(); }

  static File Sample(const std::string& path) {
    return Unwrap(File::Open(testing::SharedFolder() / "provenance" / path));
  }
  inductor::Log ReadLog(const std::string& path) {
    return Unwrap(inductor::ReadLogs(std::vector{Sample(path)}, problems));
  }

  Problems problems;
};

TEST_F(ReadersTest, LogsHaveTheirRecordsAndGraphs) {
  for (const auto& [path, records, graphs] : std::vector<std::tuple<std::string, int, int>>{
           {"inductor/mlp_cuda_v2.log", 40, 1},
           {"inductor/mlp_cuda_v1.log", 32, 1},
           {"inductor/mlp_cpu_v1.log", 31, 1},
           {"recorded/inductor/before/compile.log", 180, 1},
           {"recorded/inductor/after/compile.log.gz", 625, 4},
           {"recorded/inductor/rerun/compile.log", 180, 1},
           {"recorded/inductor/train/compile.log", 276, 2},
           {"recorded/inductor/train_nonlazy/compile.log", 276, 2}}) {
    const inductor::Log log = ReadLog(path);
    EXPECT_EQ(log.record_count, records) << path;
    EXPECT_EQ(log.graphs.size(), graphs) << path;
  }
  EXPECT_THAT(problems.list(), IsEmpty());
}

TEST_F(ReadersTest, NodesAreLinked) {
  const inductor::Graph graph = ReadLog("inductor/mlp_cuda_v2.log").graphs.at(0);
  EXPECT_EQ(graph.pre_grad.size(), 6);
  EXPECT_EQ(std::ranges::count_if(graph.post_grad,
                                  [](const auto& node) { return !node.parents.empty(); }),
            13);
}

TEST_F(ReadersTest, AGraphBreakHasItsCause) {
  const inductor::Log log = ReadLog("recorded/inductor/after/compile.log.gz");
  ASSERT_EQ(log.breaks.size(), 1);
  EXPECT_EQ(log.breaks[0].file, "/app/demo/model.py");
  EXPECT_EQ(log.breaks[0].line, 51);
  EXPECT_EQ(log.breaks[0].reason, "Call to `torch._dynamo.graph_break()`");
}

// How many fusions there are, how many are nested, and how many have no op name.
std::tuple<int, int, int> CountFusions(const std::vector<xla::Module>& modules) {
  int fusions = 0, nested = 0, nameless = 0;
  for (const xla::Module& module : modules) {
    for (const xla::Computation& computation : module.computations) {
      for (const xla::Instruction& instruction : computation.instructions) {
        if (instruction.opcode != "fusion") continue;
        ++fusions;
        nameless += instruction.op_name.empty() ? 1 : 0;
        for (const auto* member : MembersOf(module, instruction))
          nested += member->opcode == "fusion" ? 1 : 0;
      }
    }
  }
  return {fusions, nested, nameless};
}

TEST_F(ReadersTest, AttentionProfileHasItsModules) {
  const xla::Profile profile =
      Unwrap(xla::ReadXplane(Sample("xla/attention_rocm.xplane.pb"), problems));
  EXPECT_EQ(profile.modules.size(), 9);
  EXPECT_EQ(CountFusions(profile.modules), std::tuple(44, 10, 22));
  const auto gemm =
      std::ranges::find(profile.ops, "gemm_fusion_dot.3", &xla::OpEvents::instruction);
  ASSERT_NE(gemm, profile.ops.end());
  EXPECT_EQ(gemm->program_id, 17);
  EXPECT_EQ(gemm->event_name, "gemm_fusion_dot.kd");
  EXPECT_THAT(problems.list(), IsEmpty());
}

TEST_F(ReadersTest, OneInstructionLaunchesSeveralKernels) {
  const xla::Profile profile =
      Unwrap(xla::ReadXplane(Sample("xla/conv3d_rocm_8gpu.xplane.pb"), problems));
  EXPECT_EQ(profile.modules.size(), 8);
  EXPECT_EQ(std::get<0>(CountFusions(profile.modules)), 19);
  std::set<std::string> names;
  for (const xla::OpEvents& op : profile.ops) {
    if (op.instruction == "cudnn-conv.1") names.insert(op.event_name);
  }
  EXPECT_EQ(names.size(), 2);
}

}  // namespace
}  // namespace opblame::parser
