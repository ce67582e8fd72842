// The kernels of a comparison as messages.
#pragma once

#include <cstdint>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "opblame/v1/diff.pb.h"
#include "trace/comparison.h"

namespace opblame::api {

// Describes the kernels of one change, whose operators it numbers. Times are left to the caller.
class KernelDescriber {
 public:
  explicit KernelDescriber(const trace::Comparison& comparison) : comparison_(comparison) {}

  v1::DiffKernel Describe(int side, uint32_t kernel);

 private:
  v1::DiffOperator DescribeOperator(int side, uint32_t op);

  const trace::Comparison& comparison_;
  absl::flat_hash_map<std::pair<int, uint32_t>, int32_t> indices_;  // By side and operator.
};

}  // namespace opblame::api
