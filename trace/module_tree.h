// Modules as a tree, in which each counts all that is inside it.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/blame.h"

namespace opblame::trace {

struct ModuleRow {
  BlameEntry entry;
  int64_t instance_count = 1;  // How many like modules it adds up. It has the first one's name.
};

struct ModuleTree {
  // The costliest modules. Each comes before those inside it, and after its costlier siblings.
  std::vector<ModuleRow> rows;
  int64_t whole_count = 0;  // How many rows the tree has when it is not cut.
};

struct ModuleTrees {
  ModuleTree all;
  // Siblings are one row here if they hold modules, differ only in the numbers in their names and
  // in those of what they hold, and cost about the same. So a slow layer keeps a row of its own,
  // and so do an attention's projections.
  ModuleTree folded;
};

// `options.by` is ignored.
ModuleTrees TreesOfModules(const Selection& selection, const BlameOptions& options,
                           size_t max_rows);

}  // namespace opblame::trace
