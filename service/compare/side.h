// One side of a diff: a run or a lock file, as outlines.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "parser/lock/lock.h"
#include "service/run/run.h"
#include "trace/outline.h"

namespace opblame::compare {

// The kernels that some ranks have.
struct Layout {
  std::vector<int32_t> ranks;  // Ascending. Empty in a lock file that holds for every rank.
  trace::Outline outline;
  size_t shape = 0;  // The first layout of the side whose outline is equal.
};

// Moving it keeps the outlines' texts valid.
struct Side {
  static Side Of(parser::lock::Lock source, std::string file_name);
  static Side Of(std::shared_ptr<const Run> source);

  bool has_times() const { return run != nullptr && !run->stats.empty(); }

  // Ranks with equal outlines share a section, which names no rank if it is the only one.
  parser::lock::Lock ToLock() const;

  std::vector<Layout> layouts;  // At least one, by first rank.

  std::shared_ptr<const Run> run;  // Null for a lock file.
  std::map<int32_t, std::vector<const KernelStats*>> stats_by_rank;

  parser::lock::Lock lock;
  std::string lock_name;
};

}  // namespace opblame::compare
