// The host's events of one process, nested into the stack and phase of each operator and launch.
//
// Profiles group events by kind and not by time, so all are held, in 32 bytes each, until Walk.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "trace/idle.h"
#include "trace/run.h"
#include "trace/stacks.h"
#include "trace/steps.h"

namespace opblame::trace {

inline constexpr uint32_t kNoSpanType = UINT32_MAX;

// Operators nest, and one of them is taken to have launched a kernel: the outermost with the
// strongest claim.
enum class Claim : uint8_t {
  kNone,
  kWeak,  // Such as an autograd node. Of these it is the innermost.
  kStrong,
  kStrongest,
};

// What all spans of one name have in common.
struct SpanType {
  FrameId frame = kNoFrame;  // An operator must have one.
  Claim claim = Claim::kNone;
  Phase phase = Phase::kUnknown;  // That which it starts. A backward one is an autograd node.
  bool is_launch = false;
  bool is_program = false;   // A run of compiled code.
  bool is_step = false;      // The mark of one.
  bool is_update = false;    // An optimizer's step.
  bool starts_work = false;  // A launch of a kernel or a graph.
  bool may_block = false;    // A copy, which waits for the device if it takes long.
  bool is_visited = false;   // Even if it is no operator, program or launch.
  IdleCause idle_cause = IdleCause::kUnknown;  // That which holds within it, if any.
};

struct Span {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t type = 0;
  uint32_t thread = 0;  // Threads are numbered from 0.
  uint32_t id = 0;      // The reader's own. Of spans with equal times, the lowest is outermost.
  // Not 0 for a forward operator and for the autograd node that it made, which share it.
  uint32_t sequence : 31 = 0;
  bool is_backward : 1 = false;
};

// Where in the program a span is.
struct CallSite {
  StackId stack = kEmptyStack;  // Ends in the operator. Backward work has its forward operator's.
  Phase phase = Phase::kUnknown;
  uint32_t operator_type = kNoSpanType;
  // These number spans from 1, in the order of the walk, and are 0 for none.
  uint32_t span = 0;
  uint32_t program = 0;  // The innermost around it.
  uint32_t call = 0;     // The outermost operator in that program, or in no program.
  // Whether a module or program is called within the span.
  bool holds_modules = false;
  // Whether it has a weak claim, and most of its time is that of other operators.
  bool is_wrapper = false;
};

class HostTimeline {
 public:
  // Is told of a span, and may ask where it is, which adds the stack to the run's.
  using Visit = std::function<void(const Span& span, const std::function<CallSite()>& locate)>;

  void Add(const Span& span) {
    spans_.push_back(span);
    is_sorted_ = false;
  }

  // A place on the timeline, by which a link names the operator that starts there.
  struct Point {
    uint32_t thread = 0;
    int64_t ns = 0;
  };
  struct Link {
    Point forward, backward;
  };

  // Sequence numbers can repeat between threads, so a link from the input overrides them.
  void AddLink(Link link) { links_.push_back(link); }

  const std::deque<Span>& spans() const { return spans_; }

  // Walk does it too, if need be.
  void Sort(std::span<const SpanType> types);

  // Visits each operator, program and launch in order of time, and returns the steps. A module
  // that is called within the backward pass is being recomputed. `states`, if given, is told what
  // the threads that feed the device were doing.
  StepPlan Walk(std::span<const SpanType> types, Stacks& stacks, const Visit& visit,
                HostStates* states = nullptr) &&;

 private:
  std::deque<Span> spans_;  // It grows and shrinks without a second copy.
  std::vector<Link> links_;
  bool is_sorted_ = true;
};

}  // namespace opblame::trace
