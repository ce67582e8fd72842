// Laws that hold for random synthetic runs.
#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "tests/trace/sketch.h"
#include "trace/diff.h"

namespace opblame::trace {
namespace {

using Kernel = std::vector<std::string>;
using Program = std::vector<Kernel>;

constexpr int kTrials = 300;

std::string TextOf(const Program& program) {
  std::string text;
  for (const Kernel& kernel : program) {
    for (const std::string& word : kernel) text += word + " ";
    text += "|";
  }
  return text;
}

class DiffPropertyTest : public ::testing::Test {
 protected:
  size_t Below(size_t limit) { return random_() % limit; }

  // Few keys, so that they repeat. With `shares`, some operators are in several kernels.
  Program RandomProgram(bool shares) {
    const size_t key_count = 2 + Below(20);
    Program program(1 + Below(40));
    for (Kernel& kernel : program) {
      for (size_t size = 1 + Below(4); size > 0; --size) {
        kernel.push_back("op" + std::to_string(Below(key_count)));
        if (shares && Below(5) == 0) kernel.back() += "#" + std::to_string(Below(2));
      }
      if (shares && Below(10) == 0) kernel = {"!copy" + std::to_string(Below(3))};
    }
    return program;
  }

  Program Edited(Program program) {
    for (size_t count = Below(8); count > 0 && program.size() > 1; --count) {
      const auto at = program.begin() + static_cast<ptrdiff_t>(Below(program.size() - 1));
      const size_t edit = Below(5);
      if (edit == 0 && at->size() > 1) {
        const Kernel tail = {at->back()};
        at->pop_back();
        program.insert(at + 1, tail);
      }
      if (edit == 1 && at[0][0][0] != '!' && at[1][0][0] != '!') {
        at->insert(at->end(), at[1].begin(), at[1].end());
        program.erase(at + 1);
      }
      if (edit == 2) program.erase(at);
      if (edit == 3) program.insert(at, RandomProgram(true)[0]);
      if (edit == 4) std::swap(*at, program[Below(program.size())]);
    }
    return program;
  }

  std::mt19937 random_{8};
};

// The same graph with new names for all but the keys, and other lines in another folder.
Graph Renamed(const Outline& outline, std::mt19937& random, std::vector<NodeId>& kernels) {
  Graph graph;
  const std::string model = std::to_string(random());
  const std::string file = model + "/model.py";
  for (const Outline::Operator& op : outline.operators) {
    graph.AddNode({.kind = NodeKind::kOperator,
                   .text = std::to_string(random()),
                   .match_key = op.key,
                   .file = file,
                   .line = static_cast<int32_t>(random() % 99 + 1)});
  }
  std::vector<Outline::Kernel> shuffled = outline.kernels;
  std::ranges::shuffle(shuffled, random);
  for (const Outline::Kernel& kernel : shuffled) {
    const std::string name = std::to_string(random());
    kernels.push_back(
        graph.AddNode({.kind = NodeKind::kKernel,
                       .text = name,
                       .role = kernel.is_inserted() ? Role::kInserted : Role::kFusion,
                       .scope = {model, name},
                       .match_key = kernel.is_inserted() ? kernel.inserted_as : name}));
    for (const uint32_t op : kernel.operators) graph.AddStep({op, kernels.back()});
  }
  return graph;
}

TEST_F(DiffPropertyTest, ARunEqualsItselfUnderAnyRenaming) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::string text = TextOf(RandomProgram(true));
    const Sketch sketch(text);
    std::vector<NodeId> kernels;
    const Graph graph = Renamed(sketch.outline(), random_, kernels);
    EXPECT_TRUE(Diff(sketch.outline(), OutlineOf(graph, kernels)).changes.empty()) << text;
  }
}

TEST_F(DiffPropertyTest, ExchangingTheSidesExchangesSplitWithMerged) {
  constexpr ChangeKind kMirrors[] = {ChangeKind::kMerged, ChangeKind::kSplit,
                                     ChangeKind::kRegrouped, ChangeKind::kRemoved,
                                     ChangeKind::kAdded};
  for (int trial = 0; trial < kTrials; ++trial) {
    const Program program = RandomProgram(true);
    const Sketch a(TextOf(program));
    const Sketch b(TextOf(Edited(program)));
    std::vector<Change> mirrored = Diff(b.outline(), a.outline()).changes;
    for (Change& change : mirrored)
      change = {kMirrors[static_cast<int>(change.kind)], change.after, change.before};
    EXPECT_TRUE(Diff(a.outline(), b.outline()).changes == mirrored) << TextOf(program);
  }
}

TEST_F(DiffPropertyTest, EveryKernelIsAccountedForOnce) {
  const auto keys_of = [](const Outline& outline, uint32_t kernel) {
    std::multiset<std::string_view> keys = {outline.kernels[kernel].inserted_as};
    for (const uint32_t op : outline.kernels[kernel].operators)
      keys.insert(outline.operators[op].key);
    return keys;
  };
  for (int trial = 0; trial < kTrials; ++trial) {
    const Program program = RandomProgram(true);
    const Sketch a(TextOf(program));
    const Sketch b(TextOf(trial % 3 == 0 ? RandomProgram(true) : Edited(program)));
    const Difference difference = Diff(a.outline(), b.outline());
    std::vector<int> before(a.outline().kernels.size());
    std::vector<int> after(b.outline().kernels.size());
    for (const auto& [i, j] : difference.unchanged) {
      EXPECT_EQ(keys_of(a.outline(), i), keys_of(b.outline(), j));
      ++before[i], ++after[j];
    }
    for (const Change& change : difference.changes) {
      for (const uint32_t i : change.before) ++before[i];
      for (const uint32_t j : change.after) ++after[j];
    }
    EXPECT_EQ(before, std::vector(before.size(), 1));
    EXPECT_EQ(after, std::vector(after.size(), 1));
  }
}

TEST_F(DiffPropertyTest, FindsExactlyTheSplitsThatWereMade) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Program layer = RandomProgram(false);
    Program before;
    Program after;
    for (size_t count = 2 + Below(5); count > 0; --count)
      before.insert(before.end(), layer.begin(), layer.end());
    Texts expected;
    for (size_t i = 0; i < before.size(); ++i) {
      if (before[i].size() == 1 || Below(8) > 0) {
        after.push_back(before[i]);
        continue;
      }
      expected.insert("split " + std::to_string(i) + " > " + std::to_string(after.size()) + "," +
                      std::to_string(after.size() + 1));
      const auto cut = before[i].begin() + 1 + static_cast<ptrdiff_t>(Below(before[i].size() - 1));
      after.emplace_back(before[i].begin(), cut);
      after.emplace_back(cut, before[i].end());
    }
    EXPECT_EQ(Changes(TextOf(before), TextOf(after)), expected) << TextOf(layer);
  }
}

TEST_F(DiffPropertyTest, RemovingKernelsRemovesJustAsMany) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Program before = RandomProgram(false);
    Program after = before;
    const size_t count = std::erase_if(after, [&](const Kernel&) { return Below(6) == 0; });
    const Texts changes = Changes(TextOf(before), TextOf(after));
    EXPECT_EQ(changes.size(), count) << TextOf(before) << "\n" << TextOf(after);
    for (const std::string& change : changes) EXPECT_TRUE(change.starts_with("removed")) << change;
  }
}

}  // namespace
}  // namespace opblame::trace
