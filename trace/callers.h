// From where kernels were called.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "trace/attribution.h"

namespace opblame::trace {

// The selection must outlive it.
class Callers {
 public:
  explicit Callers(const Selection& selection) : costs_(CostsOf(selection)) {}

  // The time of these kernels by stack and phase, costliest first. Work with no stack is left out.
  std::vector<Cost> Of(const std::set<NodeId>& kernels) const;

  // What was launched while eager code was on a line, by it or by what it called.
  struct LineWork {
    std::vector<Cost> kernels;  // One for each, costliest first.
    std::vector<Cost> callers;  // As Of() gives them.
  };
  LineWork Below(const Stacks& stacks, std::string_view file, int32_t line) const;

 private:
  std::vector<Cost> costs_;
};

}  // namespace opblame::trace
