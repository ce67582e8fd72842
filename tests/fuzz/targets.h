// A fuzz target for each parser, and for the RPCs. Each reads any bytes, and aborts if a promise is
// broken.
//
// An input is one file, or several: a line "@@ NAME" starts another. seeds.py makes such inputs.
#pragma once

#include <span>
#include <string_view>

#include "parser/io/file.h"

namespace opblame::fuzz {

struct Target {
  std::string_view name;
  std::string_view first_file;  // The name of what precedes any "@@" line.
  void (*read)(std::span<const parser::File> files);

  void Run(std::string_view input) const;
};

// Lists the targets and exits, if there is none of that name.
const Target& TargetNamed(std::string_view name);

}  // namespace opblame::fuzz
