#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "parser/msprof/capture.h"
#include "service/ingest/run.h"

namespace opblame::ingest {

// Adds Ascend captures to one run, so that only one need be in memory at a time. Ranks share a node
// where they ran the same kernel.
class AscendRun {
 public:
  static std::unique_ptr<AscendRun> Make();
  virtual ~AscendRun() = default;

  virtual void Add(const parser::msprof::Capture& capture) = 0;

  // Fails if the times are so large that sums of them could overflow.
  virtual absl::StatusOr<Run> Finish() = 0;
};

}  // namespace opblame::ingest
