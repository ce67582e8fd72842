// The calls that were under way on each thread. Other records say only when and on which thread
// they were made, so these are what ties a task to its operator, and that to its model.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/msprof/join/host_context.h"

namespace opblame::parser::msprof {

// Holds the ticks after `begin`, up to and including `end`.
struct Span {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t item = 0;
  uint32_t thread = 0;
  NameId type = 0;
  uint32_t call = kNone;    // In Events::calls.
  uint32_t parent = kNone;  // The span of the same level that was under way at `begin`.
};

// The spans of one level.
class SpanIndex {
 public:
  SpanIndex() = default;
  explicit SpanIndex(std::vector<Span> spans);

  // The innermost span that holds the tick, or kNone. Quickest when ticks come in order.
  uint32_t Find(uint32_t thread, uint64_t tick);

  const Span& operator[](uint32_t index) const { return spans_[index]; }
  uint32_t size() const { return spans_.size(); }

 private:
  std::vector<Span> spans_;  // By thread, then begin.
  size_t hint_ = 0;          // How many spans began before the last tick asked for.
};

struct Spans {
  SpanIndex models;
  SpanIndex nodes;
  SpanIndex communication;
};

absl::StatusOr<Spans> ReadSpans(const HostContext& host);

}  // namespace opblame::parser::msprof
