// Inventories, written briefly.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "parser/aoa/inventory_files.h"
#include "tests/support/status_matchers.h"

namespace opblame::parser::aoa {

// Each is "NAME SHAPE [DTYPE [SHARDS]]", such as "w 4,2". The dtype is float32 unless given.
inline Inventory Tensors(const std::vector<std::string>& tensors) {
  std::string tsv = "# name, shape, dtype, shards\n";
  for (std::string tensor : tensors) {
    if (std::ranges::count(tensor, ' ') == 1) tensor += " float32";
    std::ranges::replace(tensor, ' ', '\t');
    tsv += tensor + '\n';
  }
  return testing::Unwrap(ReadInventory({{File::InMemory("tensors.tsv", tsv)}}));
}

}  // namespace opblame::parser::aoa
