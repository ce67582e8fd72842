// The events of a trace that matter, held compactly until they can be nested and joined.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "parser/inductor/kineto.h"

namespace opblame::parser::inductor::internal {

// Ids are counters, so their low 32 bits tell them apart. 0 is none.
struct HostSpan {
  int64_t start_ns;
  int64_t end_ns;
  uint32_t name;
  uint32_t id;  // "External id" for an operator, and "correlation" for a launch.
};

struct KernelEvent {
  int64_t duration_ns;
  uint32_t name;
  uint32_t external_id;
  uint32_t correlation;
  bool claimed = false;
};

// Deques grow without a second copy.
struct HostThread {
  std::deque<HostSpan> operators;
  std::deque<HostSpan> launches;
};

struct Timeline {
  std::deque<std::string> names;
  std::deque<HostThread> threads;
  std::deque<KernelEvent> kernels;
};

// Whether an annotation marks compiled code. Others are the user's, and are of no use here.
bool MarksCompiledCode(std::string_view name);

// Fills the graphs and eager calls of `trace`.
void Reduce(Timeline timeline, Trace& trace);

}  // namespace opblame::parser::inductor::internal
