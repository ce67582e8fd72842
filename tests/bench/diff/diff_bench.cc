// Times the comparison of two synthetic graphs that are already in memory, outlines included. The
// baseline is the plainest comparison by origin: a std::multiset of each run's kernels, spelled as
// their keys. It finds that something changed, but not what became of it.
#include <algorithm>
#include <ctime>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "trace/blame.h"
#include "trace/diff.h"

namespace opblame::trace {
namespace {

struct Shape {
  const char* name;
  bool has_unique_keys;
  int split_period;   // One kernel in so many splits. 0 splits just one.
  int remove_period;  // One in so many is removed.
};

struct Program {
  Graph graph;
  std::vector<NodeId> kernels;
};

// Layers of 12 kernels, of 2 to 4 operators each.
Program Make(const Shape& shape, int kernel_count, bool is_edited) {
  Program program;
  const auto add_kernel = [&] {
    const std::string name = fmt::format("fused_{}", program.kernels.size());
    program.kernels.push_back(
        program.graph.AddNode({.kind = NodeKind::kKernel, .text = name, .role = Role::kFusion}));
  };
  for (int i = 0; i < kernel_count; ++i) {
    if (is_edited && shape.remove_period > 0 && i % shape.remove_period == 1) continue;
    const bool splits = is_edited && (shape.split_period > 0 ? i % shape.split_period : i) == 7;
    for (int k = 0; k < 2 + i % 3; ++k) {
      if (k == 0 || (splits && k == 1)) add_kernel();
      const std::string key =
          fmt::format("layers.{}/block.{}/op_{}", shape.has_unique_keys ? i / 12 : 0, i % 12, k);
      const NodeId op = program.graph.AddNode({.kind = NodeKind::kOperator, .match_key = key});
      program.graph.AddStep({op, program.kernels.back()});
    }
  }
  return program;
}

std::multiset<std::string> Spelled(const Program& program) {
  std::multiset<std::string> kernels;
  for (const NodeId kernel : program.kernels) {
    std::string text;
    for (const NodeId op : OriginOperators(program.graph, kernel))
      text.append(program.graph.node(op).match_key) += '\n';
    kernels.insert(std::move(text));
  }
  return kernels;
}

// The least of three, in CPU time.
template <typename Work>
double Seconds(const Work& work) {
  std::clock_t least = 0;
  for (int i = 0; i < 3; ++i) {
    const std::clock_t start = std::clock();
    work();
    if (i == 0 || std::clock() - start < least) least = std::clock() - start;
  }
  return static_cast<double>(least) / CLOCKS_PER_SEC;
}

void Bench(const Shape& shape, int kernel_count) {
  const Program a = Make(shape, kernel_count, false);
  const Program b = Make(shape, kernel_count, true);
  size_t change_count = 0;
  const double ours = Seconds([&] {
    change_count =
        Diff(OutlineOf(a.graph, a.kernels), OutlineOf(b.graph, b.kernels)).changes.size();
  });
  const double baseline = Seconds([&] {
    std::vector<std::string> different;
    std::ranges::set_symmetric_difference(Spelled(a), Spelled(b), std::back_inserter(different));
  });
  fmt::print("{:44} {:7} kernels {:6} changes {:6.3f} s {:5.2f} µs a kernel; baseline {:6.3f} s\n",
             shape.name, kernel_count, change_count, ours, ours * 1e6 / kernel_count, baseline);
}

}  // namespace
}  // namespace opblame::trace

int main() {
  for (const opblame::trace::Shape& shape : {
           opblame::trace::Shape{"unique keys, one split", true, 0, 0},
           {"repeated keys, a split in each layer", false, 12, 0},
           {"repeated keys, splits and removals all over", false, 12, 36},
       }) {
    for (const int count : {25'000, 100'000, 400'000}) opblame::trace::Bench(shape, count);
  }
}
