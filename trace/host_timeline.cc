#include "trace/host_timeline.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace opblame::trace {
namespace {

// A span that has not ended, and what holds within it.
struct OpenSpan {
  Span span;
  uint32_t number = 0;
  StackId forward_stack = kEmptyStack;  // For an autograd node, if its operator was recorded.

  int64_t first_end_ns = INT64_MAX;  // Of it and those around it.
  StackId stack = kEmptyStack;       // Without the operator.
  Phase phase = Phase::kForward;
  Claim claim = Claim::kNone;
  IdleCause idle_cause = IdleCause::kPython;
  uint32_t operator_type = kNoSpanType;
  uint32_t program = 0;
  uint32_t call = 0;
  bool is_in_range = false;
  bool is_in_module = false;  // Or in a program.
  bool is_in_node = false;
  bool has_forward_stack = false;
  bool is_directly_in_node = false;  // With no module call between.
};

class Nester {
 public:
  Nester(std::span<const SpanType> types, Stacks& stacks, std::deque<Span>& spans,
         const std::vector<HostTimeline::Link>& links)
      : types_(types), stacks_(stacks), spans_(spans) {
    for (const auto& [forward, backward] : links) {
      linked_stacks_.try_emplace({forward.thread, forward.ns}, kEmptyStack);
      links_[{backward.thread, backward.ns}] = {forward.thread, forward.ns};
    }
    for (const Span& span : spans) {
      if (span.thread >= threads_.size()) threads_.resize(span.thread + 1);
      if (IsModuleOrProgram(types[span.type]))
        threads_[span.thread].module_starts.push_back(span.start_ns);
      threads_[span.thread].has_operators |= types[span.type].claim != Claim::kNone;
      if (types[span.type].starts_work) threads_[span.thread].launches = has_launches_ = true;
    }
  }

  StepPlan Run(const HostTimeline::Visit& visit, HostStates* states) && {
    const std::function<CallSite()> locate = [this] { return Locate(); };
    for (; !spans_.empty(); spans_.pop_front()) {
      const Span& span = spans_.front();
      const SpanType& type = types_[span.type];
      thread_ = &threads_[span.thread];
      CloseBefore(span);
      current_ = {span, ++span_count_, span.is_backward ? ForwardStackOf(span) : kEmptyStack};
      const OpenSpan& parent = thread_->open.empty() ? outside_ : thread_->open.back();
      NoteSteps(span, parent);
      Nest(current_, parent);
      if (span.sequence != 0) NoteForward(span);
      // The operators that a compiler traces do no work.
      const bool is_traced = !has_launches_ && current_.idle_cause == IdleCause::kCompile;
      if (type.is_program || type.is_launch ||
          (!is_traced && (type.claim != Claim::kNone || type.is_visited)))
        visit(span, locate);
      if (states != nullptr && (has_launches_ ? thread_->launches : thread_->has_operators))
        states->Enter({span.start_ns, span.end_ns}, StateOfCurrent());
      if (type.claim != Claim::kNone || type.is_launch) NoteRepeat();
      if (!type.is_launch && thread_->open.size() < kMaxStackDepth)
        thread_->open.push_back(current_);
    }
    if (!marks_.empty()) return MarkedSteps(std::move(marks_));
    if (!callers_.empty() && outermost_modules_.size() > 1 && !has_repeat_) return {};
    StepPlan plan = RepeatedSteps(outermost_);
    // One range around the whole loop does not hide the model's calls.
    if (plan.steps.empty()) plan = RepeatedSteps(outermost_modules_);
    // Layers and cells repeat too, but a step of training has at least one of each of these.
    return WithinPasses(WithinPasses(std::move(plan), backward_ends_), optimizer_ends_);
  }

 private:
  using Point = std::pair<uint32_t, int64_t>;

  struct Thread {
    std::vector<OpenSpan> open;
    std::vector<int64_t> module_starts;
    bool has_operators = false;
    bool launches = false;
  };

  bool Is(FrameKind kind, const SpanType& type) const {
    return type.frame != kNoFrame && stacks_.frame(type.frame).kind == kind;
  }
  bool IsModuleOrProgram(const SpanType& type) const {
    return type.is_program || Is(FrameKind::kModule, type);
  }

  // Frames and ranges need not nest, so a span can end in the middle of the stack.
  void CloseBefore(const Span& next) {
    std::vector<OpenSpan>& open = thread_->open;
    // With whole microseconds, a launch can start and end in the one in which its operator ends.
    const auto is_over = [&](int64_t end_ns) {
      return end_ns <= next.start_ns && end_ns < next.end_ns;
    };
    survivors_.clear();
    for (; !open.empty() && is_over(open.back().first_end_ns); open.pop_back()) {
      if (!is_over(open.back().span.end_ns)) survivors_.push_back(open.back());
    }
    for (; !survivors_.empty(); survivors_.pop_back()) {
      Nest(survivors_.back(), open.empty() ? outside_ : open.back());
      open.push_back(survivors_.back());
    }
    // Rounding makes neighbours overlap a little. An operator's middle says where it is.
    if (types_[next.type].claim == Claim::kNone) return;
    const int64_t middle_ns = next.start_ns + (next.end_ns - next.start_ns) / 2;
    while (!open.empty() && types_[open.back().span.type].claim != Claim::kNone &&
           open.back().span.end_ns < std::min(middle_ns + 1, next.end_ns))
      open.pop_back();
  }

  void Nest(OpenSpan& inner, const OpenSpan& outer) {
    const auto own = std::tuple(inner.span, inner.number, inner.forward_stack);
    inner = outer;
    std::tie(inner.span, inner.number, inner.forward_stack) = own;
    inner.first_end_ns = std::min(inner.span.end_ns, outer.first_end_ns);
    const SpanType& type = types_[inner.span.type];
    if (type.phase == Phase::kOptimizer || (type.phase == Phase::kRecompute && inner.is_in_node))
      inner.phase = type.phase;
    if (type.phase == Phase::kBackward) EnterNode(inner);
    inner.idle_cause = CauseWithin(inner.span, outer.idle_cause);
    if (type.is_program) {
      inner.program = inner.number;
      inner.call = 0;
      inner.claim = Claim::kNone;
      inner.operator_type = kNoSpanType;
      inner.is_in_module = true;
    }
    if (type.claim != Claim::kNone) {
      if (inner.call == 0 || inner.claim == Claim::kWeak) inner.call = inner.number;
      if (type.claim > inner.claim || inner.claim == Claim::kWeak) {
        inner.claim = type.claim;
        inner.operator_type = inner.span.type;
      }
    } else if (type.frame != kNoFrame) {
      EnterFrame(inner, type.frame);
    }
  }

  // A later cause in the enumeration explains all that is done for it.
  IdleCause CauseWithin(const Span& span, IdleCause outer) const {
    constexpr int64_t kBlockingNs = 50'000;
    const SpanType& type = types_[span.type];
    if (type.may_block && span.end_ns - span.start_ns > kBlockingNs)
      return std::max(IdleCause::kSync, outer);
    if (type.idle_cause != IdleCause::kUnknown || outer > IdleCause::kLaunch)
      return std::max(type.idle_cause, outer);
    const bool dispatches = type.is_launch || type.claim > Claim::kWeak;
    return dispatches ? IdleCause::kLaunch : IdleCause::kPython;
  }

  HostStates::State StateOfCurrent() {
    const bool is_in_model = current_.is_in_module || current_.claim != Claim::kNone;
    const bool names_operator = current_.idle_cause == IdleCause::kSync;
    return {names_operator ? StackOfCurrent() : current_.stack,
            is_in_model || current_.phase != Phase::kForward ? current_.phase : Phase::kUnknown,
            current_.idle_cause};
  }

  // Calls of a model that have no work in common are parts of a step, and no repeats of one.
  void NoteRepeat() {
    if (has_repeat_ || !current_.is_in_module) return;
    const size_t call = outermost_modules_.size();
    has_repeat_ = callers_.try_emplace(current_.stack, call).first->second != call;
  }

  static void EnterNode(OpenSpan& node) {
    if (node.phase != Phase::kOptimizer) node.phase = Phase::kBackward;
    node.is_in_node = node.is_directly_in_node = true;
    // A node that is only a wrapper of another has no number of its own.
    if (node.span.sequence != 0) node.has_forward_stack = node.forward_stack != kEmptyStack;
    if (node.forward_stack != kEmptyStack) node.stack = node.forward_stack;
  }

  void EnterFrame(OpenSpan& call, FrameId frame) {
    const FrameKind kind = stacks_.frame(frame).kind;
    if (kind == FrameKind::kModule) {
      // It is called without the modules around it, and under whichever node needed it first.
      const StackId first = first_callers_.try_emplace(frame, call.stack).first->second;
      if (std::exchange(call.is_directly_in_node, false)) {
        call.phase = Phase::kRecompute;
        call.stack = first;
        call.has_forward_stack = false;
      }
      call.is_in_module = true;
    }
    call.is_in_range |= kind == FrameKind::kRange;
    // The cost of a node is its forward operator's, whatever code the node runs.
    if (!call.has_forward_stack) call.stack = stacks_.Push(call.stack, frame);
  }

  StackId StackOfCurrent() {
    if (current_.operator_type == kNoSpanType) return current_.stack;
    return stacks_.Push(current_.stack, types_[current_.operator_type].frame);
  }

  // Several operators show one number, and the last of them made the node.
  void NoteForward(const Span& span) {
    if (span.is_backward) return;
    const StackId stack = forward_stacks_[span.sequence] = StackOfCurrent();
    if (const auto linked = linked_stacks_.find({span.thread, span.start_ns});
        linked != linked_stacks_.end())
      linked->second = stack;
  }

  StackId ForwardStackOf(const Span& node) const {
    if (const auto link = links_.find({node.thread, node.start_ns}); link != links_.end()) {
      if (const StackId stack = linked_stacks_.at(link->second); stack != kEmptyStack) return stack;
    }
    const auto found = forward_stacks_.find(node.sequence);
    return found == forward_stacks_.end() ? kEmptyStack : found->second;
  }

  void NoteSteps(const Span& span, const OpenSpan& parent) {
    const SpanType& type = types_[span.type];
    const Interval time = {span.start_ns, span.end_ns};
    if (type.is_step) marks_.push_back(time);
    if (type.is_update && parent.phase != Phase::kOptimizer) optimizer_ends_.push_back(span.end_ns);
    if (type.phase == Phase::kBackward && !parent.is_in_module) {
      if (std::exchange(has_run_forward_, false)) backward_ends_.emplace_back();
      if (!backward_ends_.empty())
        backward_ends_.back() = std::max(backward_ends_.back(), span.end_ns);
    }
    if (parent.is_in_module || parent.is_in_node || type.phase == Phase::kBackward) return;
    has_run_forward_ |=
        IsModuleOrProgram(type) || (span.sequence != 0 && parent.phase == Phase::kForward);
    if (IsModuleOrProgram(type)) outermost_modules_.push_back({span.type, time});
    const bool is_range = Is(FrameKind::kRange, type) || type.phase == Phase::kOptimizer;
    if ((is_range || IsModuleOrProgram(type)) && !parent.is_in_range)
      outermost_.push_back({span.type, time});
  }

  CallSite Locate() {
    const std::vector<int64_t>& starts = thread_->module_starts;
    const auto next = std::ranges::upper_bound(starts, current_.span.start_ns);
    return {.stack = StackOfCurrent(),
            .phase = current_.phase,
            .operator_type = current_.operator_type,
            .span = current_.number,
            .program = ProgramAround(),
            .call = current_.call,
            .holds_modules = next != starts.end() && *next < current_.span.end_ns,
            .is_wrapper = types_[current_.span.type].claim == Claim::kWeak && IsMostlyOperators()};
  }

  // Judged by its start, if it holds very many.
  bool IsMostlyOperators() const {
    constexpr size_t kMaxSpansSeen = 4096;
    const Span& outer = current_.span;
    int64_t seen_ns = outer.end_ns;
    int64_t covered_ns = 0;
    int64_t reached_ns = outer.start_ns;
    for (size_t i = 1; i < spans_.size() && spans_[i].start_ns < seen_ns; ++i) {
      const Span& inner = spans_[i];
      if (i == kMaxSpansSeen) {
        seen_ns = std::max(inner.start_ns, reached_ns);
        break;
      }
      const int64_t end_ns = std::min(inner.end_ns, outer.end_ns);
      if (inner.thread != outer.thread || types_[inner.type].claim <= Claim::kWeak ||
          end_ns <= reached_ns)
        continue;
      covered_ns += end_ns - std::max(inner.start_ns, reached_ns);
      reached_ns = end_ns;
    }
    return covered_ns > (seen_ns - outer.start_ns) / 2;
  }

  uint32_t ProgramAround() const {
    return thread_->open.empty() ? 0 : thread_->open.back().program;
  }

  const std::span<const SpanType> types_;
  Stacks& stacks_;
  std::deque<Span>& spans_;
  const OpenSpan outside_;
  std::vector<Thread> threads_;
  std::vector<OpenSpan> survivors_;
  uint32_t span_count_ = 0;
  Thread* thread_ = nullptr;
  OpenSpan current_;

  absl::flat_hash_map<uint32_t, StackId> forward_stacks_;  // By sequence number.
  absl::flat_hash_map<Point, Point> links_;                // From nodes to their operators.
  absl::flat_hash_map<Point, StackId> linked_stacks_;
  absl::flat_hash_map<FrameId, StackId> first_callers_;  // Of each module.

  std::vector<Interval> marks_;
  std::vector<int64_t> backward_ends_, optimizer_ends_;  // Of each pass.
  bool has_run_forward_ = false;                         // Since the last backward pass.
  std::vector<OutermostCall> outermost_;
  std::vector<OutermostCall> outermost_modules_;  // Whatever ranges are around them.
  absl::flat_hash_map<StackId, size_t> callers_;  // The first of those in which each had work.
  bool has_repeat_ = false;
  bool has_launches_ = false;
};

}  // namespace

void HostTimeline::Sort(std::span<const SpanType> types) {
  if (std::exchange(is_sorted_, true)) return;
  std::ranges::sort(spans_, [&](const Span& a, const Span& b) {
    if (a.start_ns != b.start_ns) return a.start_ns < b.start_ns;
    const auto key = [&](const Span& span) {
      const SpanType& type = types[span.type];
      return std::tuple(type.is_launch, -span.end_ns, type.claim != Claim::kNone, span.id,
                        span.type);
    };
    return key(a) < key(b);
  });
}

StepPlan HostTimeline::Walk(std::span<const SpanType> types, Stacks& stacks, const Visit& visit,
                            HostStates* states) && {
  Sort(types);
  return Nester(types, stacks, spans_, links_).Run(visit, states);
}

}  // namespace opblame::trace
