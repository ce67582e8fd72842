#include "parser/msprof/capture.h"

namespace opblame::parser::msprof {

FusionMemory FusionMemory::Unwrapped() const {
  const auto unwrap = [](uint64_t bytes) { return bytes > INT64_MAX ? bytes & UINT32_MAX : bytes; };
  FusionMemory sizes = {unwrap(input_bytes), unwrap(output_bytes), unwrap(weight_bytes),
                        unwrap(workspace_bytes), total_bytes};
  if (sizes != *this) {
    sizes.total_bytes =
        sizes.input_bytes + sizes.output_bytes + sizes.weight_bytes + sizes.workspace_bytes;
  }
  sizes.total_bytes = unwrap(sizes.total_bytes);
  return sizes;
}

bool TaskRun::IsOnComputeCore() const {
  if (context == kNoContext) return device_type <= 2;  // AI_CORE, AI_CPU, AIV
  // AIC, AIV, MIX_AIC, MIX_AIV, AI_CPU
  return device_type <= 1 || device_type == 6 || device_type == 7 || device_type == 12;
}

}  // namespace opblame::parser::msprof
