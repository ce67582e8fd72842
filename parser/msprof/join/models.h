// Which model a record belongs to: that of the model-level call around it.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/msprof/join/host_context.h"
#include "parser/msprof/join/spans.h"

namespace opblame::parser::msprof {

struct ModelCall {
  uint32_t model = kNone;  // In Capture::models.
  bool is_load = false;
};

class ModelIndex {
 public:
  // Fills Capture::models, with one for each load.
  static absl::StatusOr<ModelIndex> Read(const HostContext& host, SpanIndex spans);

  ModelCall Find(uint32_t thread, uint64_t tick) {
    const uint32_t span = spans_.Find(thread, tick);
    return span == kNone ? ModelCall() : calls_[span];
  }

 private:
  SpanIndex spans_;
  std::vector<ModelCall> calls_;  // For each span.
};

}  // namespace opblame::parser::msprof
