#include "trace/module_tree.h"

#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opblame::trace {
namespace {

using ::testing::ElementsAre;

class ModuleTreeTest : public ::testing::Test {
 protected:
  void Spend(const std::string& module, int64_t ns) {
    const NodeId kernel = run_.graph.AddNode(
        {.kind = NodeKind::kKernel, .role = Role::kSingle, .scope = {.module = module}});
    run_.ranks[0].samples.push_back({.kernel = kernel, .time = {1, ns, ns, ns}});
  }

  void SpendInLayer(const std::string& layer, int64_t attention_ns, int64_t mlp_ns) {
    Spend(layer + "/attn", attention_ns);
    Spend(layer + "/mlp", mlp_ns);
  }

  ModuleTrees Trees(size_t max_rows = 100, int depth = 0) {
    return TreesOfModules(Selection(run_), {.module_depth = depth}, max_rows);
  }

  // Such as "net/h_0 x3 90".
  static std::vector<std::string> Rows(const ModuleTree& tree) {
    std::vector<std::string> rows;
    rows.reserve(tree.rows.size());
    for (const auto& [entry, count] : tree.rows) {
      rows.push_back(entry.name + (count > 1 ? " x" + std::to_string(count) : "") + " " +
                     std::to_string(entry.estimated_ns));
    }
    return rows;
  }

 private:
  trace::Run run_ = {.ranks = {{}}};
};

TEST_F(ModuleTreeTest, AModuleCountsAllInsideItAndTheCheapestAreCut) {
  Spend("head", 25);
  SpendInLayer("net", 10, 30);
  Spend("net", 1);
  Spend("", 2);
  EXPECT_THAT(Rows(Trees().all),
              ElementsAre("net 41", "net/mlp 30", "net/attn 10", "head 25", "(top level) 2"));
  EXPECT_THAT(Rows(Trees(3).all), ElementsAre("net 41", "net/mlp 30", "head 25"));
  EXPECT_EQ(Trees(3).all.whole_count, 5);
  EXPECT_THAT(Rows(Trees(100, 1).all), ElementsAre("net 41", "head 25", "(top level) 2"));
}

TEST_F(ModuleTreeTest, FoldsLikeLayersButNotASlowOrADifferentOne) {
  SpendInLayer("h_10", 10, 20);
  SpendInLayer("h_2", 11, 20);
  SpendInLayer("h_3", 12, 21);
  SpendInLayer("h_4", 10, 50);
  Spend("h_5/attn", 31);
  EXPECT_THAT(Rows(Trees().folded),
              ElementsAre("h_2 x3 94", "h_2/mlp x3 61", "h_2/attn x3 33", "h_4 60", "h_4/mlp 50",
                          "h_4/attn 10", "h_5 31", "h_5/attn 31"));
  EXPECT_EQ(Trees().all.whole_count, 14);
}

TEST_F(ModuleTreeTest, FoldsProjectionsByTheirPlaceAndNotWithEachOther) {
  Spend("Attn_0/Linear_8", 12);
  Spend("Attn_0/Linear_9", 11);
  Spend("Attn_1/Linear_11", 10);
  Spend("Attn_1/Linear_10", 13);
  EXPECT_THAT(Rows(Trees().folded),
              ElementsAre("Attn_0 x2 46", "Attn_0/Linear_8 x2 25", "Attn_0/Linear_9 x2 21"));
}

TEST_F(ModuleTreeTest, FoldsLayersWithinLayers) {
  for (const char* layer : {"s0/b0", "s0/b1", "s1/b0", "s1/b1"}) SpendInLayer(layer, 1, 2);
  EXPECT_THAT(Rows(Trees().folded),
              ElementsAre("s0 x2 12", "s0/b0 x4 12", "s0/b0/mlp x4 8", "s0/b0/attn x4 4"));
}

TEST_F(ModuleTreeTest, FoldsLeavesOnlyIfThereAreMany) {
  for (int i = 0; i < 7; ++i) Spend("fc" + std::to_string(i), 5);
  EXPECT_EQ(Trees().folded.whole_count, 7);
  Spend("fc7", 5);
  EXPECT_THAT(Rows(Trees().folded), ElementsAre("fc0 x8 40"));
}

}  // namespace
}  // namespace opblame::trace
