#pragma once

#include <memory>

#include <absl/status/status.h>

#include "parser/msprof/capture.h"
#include "service/run/run.h"

namespace opblame::ingest {

// Adds Ascend captures to one run, so that only one need be in memory at a time. Ranks share a node
// where they ran the same kernel.
class AscendRun {
 public:
  static std::unique_ptr<AscendRun> Make();
  virtual ~AscendRun() = default;

  virtual absl::Status Add(const parser::msprof::Capture& capture) = 0;
  virtual Run Finish() = 0;
};

}  // namespace opblame::ingest
