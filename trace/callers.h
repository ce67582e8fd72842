// From where kernels were called.
#pragma once

#include <set>
#include <vector>

#include "trace/attribution.h"

namespace opblame::trace {

// The selection must outlive it.
class Callers {
 public:
  explicit Callers(const Selection& selection) : costs_(CostsOf(selection)) {}

  // The time of these kernels by stack and phase, costliest first. Work with no stack is left out.
  std::vector<Cost> Of(const std::set<NodeId>& kernels) const;

 private:
  std::vector<Cost> costs_;
};

}  // namespace opblame::trace
