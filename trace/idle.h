// Why a device was idle: what its host was doing at the time.
//
// An idle sample's stack is the host's, and ends in a frame that names the cause.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "trace/run.h"
#include "trace/steps.h"

namespace opblame::trace {

// In the API's order.
enum class IdleCause : uint8_t {
  kUnknown,
  kPython,  // Or whatever else runs between operators.
  kLaunch,  // Within operators and launches, and between kernels that were already queued.
  kHostOperator,
  kSync,
  kAllocation,
  kData,
  kCompile,
  kGarbage,
  kWaiting,  // For another stream or rank: the next work had long been launched.
};

inline constexpr size_t kIdleCauseCount = 10;

// "(loading data)", and so on. Empty if it is unknown.
std::string_view NameOf(IdleCause cause);

IdleCause CauseOf(const Stacks& stacks, StackId idle_stack);

// What the host of one process was doing at each moment.
class HostStates {
 public:
  struct State {
    StackId stack = kEmptyStack;
    Phase phase = Phase::kUnknown;
    IdleCause cause = IdleCause::kPython;

    bool operator==(const State&) const = default;
  };

  // The work with which a gap ends.
  struct Next {
    int64_t launch_ns = 0;
    StackId stack = kEmptyStack;
    Phase phase = Phase::kUnknown;
  };

  struct Piece {
    Interval time;
    StackId stack = kEmptyStack;  // With its cause.
    Phase phase = Phase::kUnknown;
    bool is_after_launch = false;  // Of the next work.
  };

  // `stacks` must outlive it.
  explicit HostStates(Stacks& stacks) : stacks_(&stacks) {}

  // Spans come in order of start. Of those under way, on any thread, the latest counts.
  void Enter(Interval time, const State& state);
  // Call it after the last. On a CPU there are no launches, so their overhead counts as Python.
  void Close(bool is_on_cpu);

  // Call it when its stacks have been imported into `stacks`, where they have these ids.
  void MoveTo(Stacks& stacks, std::span<const StackId> ids);

  // For a host whose launches wait in a queue, so that an early one says nothing of other streams.
  void QueueLaunches() { queues_launches_ = true; }

  // Cuts the gap into pieces that cover it. They last until the next call.
  const std::vector<Piece>& Explain(Interval gap, const std::optional<Next>& next);

 private:
  struct Change {
    int64_t ns = 0;
    State state;
  };

  void Set(int64_t ns, const State& state);
  void LeaveUntil(int64_t ns);
  void ExplainByHost(Interval time);
  StackId WithCause(StackId stack, IdleCause cause);

  Stacks* stacks_;
  bool is_on_cpu_ = false;
  bool queues_launches_ = false;
  std::vector<Change> open_;  // Each with its end.
  std::deque<Change> changes_ = {{INT64_MIN}};
  std::vector<Piece> pieces_;
  absl::flat_hash_map<std::pair<StackId, IdleCause>, StackId> with_causes_;
};

}  // namespace opblame::trace
