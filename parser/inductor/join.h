// Joining a trace to a log: how long each of the log's kernels ran.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "parser/inductor/kineto.h"
#include "parser/inductor/log.h"
#include "parser/io/durations.h"
#include "parser/io/problems.h"

namespace opblame::parser::inductor {

// A run is one call. Its time is that of the GPU kernels it launched, or on a CPU its own.
struct KernelTime {
  uint32_t graph = 0;   // In Log::graphs.
  uint32_t kernel = 0;  // In Graph::kernels.
  Durations ns;
};

// Time that belongs to no kernel of the log.
struct OtherTime {
  std::string name;           // Of the GPU kernel, or on a CPU of the call.
  std::string op;             // The call that it was part of. Empty if there is none.
  std::string compile_id;     // Empty outside compiled regions.
  bool is_generated = false;  // By Inductor, in Triton or C++.
  Durations ns;
};

// Either list may name the same thing several times. Together they hold every GPU kernel. On a CPU
// they hold the calls inside compiled graphs, or all calls if no graph ran.
struct Times {
  std::vector<KernelTime> kernels;
  std::vector<OtherTime> others;
};

// A graph is found by its cache key, or else by its region and its kernels' names. The n-th call of
// a name is then the n-th kernel of that name. `log` may be empty.
Times Join(const Log& log, const Trace& trace, Problems& problems);

}  // namespace opblame::parser::inductor
