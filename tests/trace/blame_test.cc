#include "trace/blame.h"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <string>

#include <gtest/gtest.h>

namespace opblame::trace {
namespace {

// Exclusive, shared and estimated time by origin.
using Costs = std::map<std::string, std::array<int64_t, 3>>;

class BlameTest : public ::testing::Test {
 protected:
  NodeId Add(const Node& node, const std::vector<NodeId>& parents) {
    const NodeId id = graph_.AddNode(node);
    for (const NodeId parent : parents) graph_.AddStep({parent, id});
    return id;
  }

  NodeId Operator(std::string_view name, std::string_view module = "",
                  const std::vector<NodeId>& parents = {}) {
    return Add({.kind = NodeKind::kOperator, .text = name, .scope = {.module = module}}, parents);
  }

  void Kernel(int64_t ns, const std::vector<NodeId>& parents, Role role = Role::kFusion) {
    times_.push_back({Add({.kind = NodeKind::kKernel, .text = "k", .role = role}, parents), ns});
  }

  Costs CostsBy(BlameOptions options) {
    Costs costs;
    for (const BlameEntry& entry : Blame(graph_, times_, options).entries) {
      const auto name =
          options.by == BlameBy::kModule ? entry.module : graph_.node(entry.origin).text;
      costs[std::string(name)] = {entry.exclusive_ns, entry.shared_ns, entry.estimated_ns};
    }
    return costs;
  }

  Graph graph_;
  std::vector<KernelTime> times_;
};

TEST_F(BlameTest, SplitsSharedKernelsToTheNanosecond) {
  const NodeId a = Operator("a");
  Kernel(100, {a, Operator("b"), Operator("c")});
  Kernel(7, {a, a});
  EXPECT_EQ(CostsBy({}), (Costs{{"a", {7, 100, 41}}, {"b", {0, 100, 33}}, {"c", {0, 100, 33}}}));
}

TEST_F(BlameTest, OnlyASingleOperatorIsItsOwnOrigin) {
  Kernel(1, {}, Role::kSingle);
  Kernel(20, {}, Role::kInserted);
  Kernel(300, {}, Role::kUnknown);
  EXPECT_EQ(CostsBy({}), (Costs{{"k", {1, 0, 1}}}));
  EXPECT_EQ(Blame(graph_, times_).unattributed_ns, 320);
  EXPECT_EQ(Blame(graph_, times_).inserted_ns, 20);
}

TEST_F(BlameTest, GoesBackThroughRewritesToWhatTheUserWrote) {
  const Node line = {
      .kind = NodeKind::kSourceLine, .text = "y = gelu(x)", .file = "m.py", .line = 3};
  const NodeId gelu = Operator("gelu", "", {Add(line, {}), Add(line, {})});
  const NodeId added = Add({.kind = NodeKind::kOperator, .role = Role::kInserted}, {});
  Kernel(10, {Operator("erf", "", {gelu}), Operator("mul", "", {gelu}), added});
  EXPECT_EQ(CostsBy({}), (Costs{{"gelu", {10, 0, 10}}}));
  EXPECT_EQ(CostsBy({BlameBy::kLine}), (Costs{{"y = gelu(x)", {10, 0, 10}}}));
}

TEST_F(BlameTest, AModuleCostsWhatItsOperatorsCost) {
  Kernel(90, {Operator("a", "net/mlp"), Operator("b", "net/mlp"), Operator("c", "net/norm")});
  EXPECT_EQ(CostsBy({BlameBy::kModule}),
            (Costs{{"net/mlp", {0, 90, 60}}, {"net/norm", {0, 90, 30}}}));
  EXPECT_EQ(CostsBy({BlameBy::kModule, 1}), (Costs{{"net", {90, 0, 90}}}));
}

TEST_F(BlameTest, AddsUpOnRandomGraphsWithCycles) {
  std::mt19937 random(1);
  for (int i = 0; i < 200; ++i) Operator("op", i % 2 == 0 ? "even" : "odd");
  const auto any = [&] { return static_cast<NodeId>(random() % 200); };
  for (int i = 0; i < 120; ++i) graph_.AddStep({any(), any()});
  int64_t total = 0;
  for (int i = 0; i < 500; ++i) {
    std::vector<NodeId> parents(random() % 7);
    std::ranges::generate(parents, any);
    Kernel(static_cast<int64_t>(random()), parents);
    total += times_.back().ns;
  }
  for (const BlameBy by : {BlameBy::kOperator, BlameBy::kLine, BlameBy::kModule}) {
    const BlameReport report = Blame(graph_, times_, {by});
    int64_t sum = report.unattributed_ns;
    for (const BlameEntry& entry : report.entries) sum += entry.estimated_ns;
    EXPECT_EQ(sum, total);
    EXPECT_EQ(report.total_ns, total);
  }
}

}  // namespace
}  // namespace opblame::trace
