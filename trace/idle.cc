#include "trace/idle.h"

#include <algorithm>

namespace opblame::trace {
namespace {

constexpr std::array<std::string_view, kIdleCauseCount> kCauseNames = {
    "",
    "(Python)",
    "(launch overhead)",
    "(operators on the CPU)",
    "(synchronisation)",
    "(allocating memory)",
    "(loading data)",
    "(compiling)",
    "(garbage collection)",
    "(waiting for another stream or rank)"};

// Dispatching an operator or starting a queued kernel takes far less.
constexpr int64_t kLongerThanLaunchNs = 200'000;

}  // namespace

std::string_view NameOf(IdleCause cause) { return kCauseNames[static_cast<size_t>(cause)]; }

IdleCause CauseOf(const Stacks& stacks, StackId idle_stack) {
  if (idle_stack == kEmptyStack) return IdleCause::kUnknown;
  const auto found =
      std::ranges::find(kCauseNames, stacks.frame(stacks.innermost(idle_stack)).name);
  return found == kCauseNames.end() ? IdleCause::kUnknown
                                    : static_cast<IdleCause>(found - kCauseNames.begin());
}

void HostStates::Set(int64_t ns, const State& state) {
  if (changes_.back().ns == ns) {
    changes_.back().state = state;
  } else if (changes_.back().state != state) {
    changes_.push_back({ns, state});
  }
}

void HostStates::LeaveUntil(int64_t ns) {
  while (!open_.empty() && open_.back().ns <= ns) {
    const int64_t end_ns = open_.back().ns;
    while (!open_.empty() && open_.back().ns <= end_ns) open_.pop_back();
    Set(end_ns, open_.empty() ? State() : open_.back().state);
  }
}

void HostStates::Enter(Interval time, const State& state) {
  LeaveUntil(time.start_ns);
  if (!open_.empty() && open_.back().state == state && time.end_ns <= open_.back().ns) return;
  open_.push_back({time.end_ns, state});
  Set(time.start_ns, state);
}

void HostStates::Close(bool is_on_cpu) {
  LeaveUntil(INT64_MAX);
  is_on_cpu_ = is_on_cpu;
}

void HostStates::MoveTo(Stacks& stacks, std::span<const StackId> ids) {
  stacks_ = &stacks;
  with_causes_.clear();
  for (Change& change : changes_) change.state.stack = ids[change.state.stack];
}

StackId HostStates::WithCause(StackId stack, IdleCause cause) {
  const auto [found, is_new] = with_causes_.try_emplace({stack, cause});
  if (is_new) found->second = stacks_->Push(stack, {FrameKind::kOperator, NameOf(cause)});
  return found->second;
}

// Had the host not waited for the device, it would have been so far ahead. So the usual work with
// which it then refills the queue is the synchronisation's cost.
void HostStates::ExplainByHost(Interval time) {
  auto at = std::prev(std::ranges::upper_bound(changes_, time.start_ns, {}, &Change::ns));
  const State first = at->state;
  int64_t lead_ns = first.cause == IdleCause::kSync ? time.start_ns - at->ns : 0;
  for (int64_t start_ns = time.start_ns; start_ns < time.end_ns;) {
    State state = at->state;
    const int64_t end_ns = ++at == changes_.end() ? time.end_ns : std::min(at->ns, time.end_ns);
    const bool is_long = end_ns - start_ns > kLongerThanLaunchNs;
    if (state.cause == IdleCause::kLaunch && is_on_cpu_) state.cause = IdleCause::kPython;
    if (state.cause == IdleCause::kLaunch && is_long) state.cause = IdleCause::kHostOperator;
    if (state.cause <= IdleCause::kLaunch && !is_long && lead_ns > 0) {
      lead_ns -= end_ns - start_ns;
      state = first;
    }
    const StackId stack = WithCause(state.stack, state.cause);
    if (pieces_.empty() || pieces_.back().stack != stack) {
      pieces_.push_back({{start_ns, end_ns}, stack, state.phase});
    } else {
      pieces_.back().time.end_ns = end_ns;
    }
    start_ns = end_ns;
  }
}

const std::vector<HostStates::Piece>& HostStates::Explain(Interval gap,
                                                          const std::optional<Next>& next) {
  pieces_.clear();
  const int64_t launch_ns =
      next ? std::clamp(next->launch_ns, gap.start_ns, gap.end_ns) : gap.end_ns;
  if (gap.start_ns < launch_ns) ExplainByHost({gap.start_ns, launch_ns});
  if (!next) return pieces_;
  // Between its nodes, the backward pass shows only as the caller that waits for it.
  for (Piece& piece : pieces_) {
    if (piece.phase == Phase::kUnknown && next->phase == Phase::kBackward)
      piece.phase = next->phase;
  }
  if (launch_ns == gap.end_ns) return pieces_;
  // A launch itself can be long, as a graph's is.
  const auto later = std::ranges::upper_bound(changes_, launch_ns, {}, &Change::ns);
  const bool is_launching = !pieces_.empty() && (later == changes_.end() ||
                                                 later->ns - launch_ns > gap.end_ns - later->ns);
  const bool waits =
      !queues_launches_ && !is_launching && gap.end_ns - launch_ns > kLongerThanLaunchNs;
  pieces_.push_back({{launch_ns, gap.end_ns},
                     WithCause(next->stack, waits ? IdleCause::kWaiting : IdleCause::kLaunch),
                     next->phase,
                     true});
  return pieces_;
}

}  // namespace opblame::trace
