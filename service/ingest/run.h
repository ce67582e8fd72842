#pragma once

#include "parser/io/problems.h"
#include "trace/run.h"

namespace opblame::ingest {

// A run, with the damage that was found in reading it.
struct Run : trace::Run {
  parser::Problems problems;
};

}  // namespace opblame::ingest
