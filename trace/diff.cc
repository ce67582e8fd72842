#include "trace/diff.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "trace/internal/diff/changes.h"
#include "trace/internal/diff/kernels.h"
#include "trace/internal/diff/keys.h"
#include "trace/internal/diff/models.h"
#include "trace/internal/diff/operators.h"
#include "trace/internal/diff/side.h"

namespace opblame::trace {
namespace {

using internal::Keys;
using internal::Sides;

Difference DiffByKeys(const Outline& before, const Outline& after, const Keys& keys) {
  Sides sides = {internal::Side(before, keys.ids[0]), internal::Side(after, keys.ids[1])};
  const std::vector<internal::Pair> models = PairModels(sides);
  AlignOperators(sides, models, keys);
  internal::KernelPairs pairs = PairKernels(sides, models);
  AlignLeftovers(sides);
  Difference difference;
  difference.changes = FindChanges(sides, pairs);
  difference.unchanged = std::move(pairs.pairs);
  difference.before_partners = std::move(sides[0].partners);
  difference.after_partners = std::move(sides[1].partners);
  return difference;
}

size_t ChangedKernelCount(const Difference& difference) {
  size_t count = 0;
  for (const Change& change : difference.changes)
    count += change.before.size() + change.after.size();
  return count;
}

// Dropping counters can hide a real change, so it must explain most of what differs, and more than
// one kernel that took the place of another.
bool IsRenumbered(const Difference& exact, const Difference& without_counters) {
  const size_t with = ChangedKernelCount(exact);
  const size_t without = ChangedKernelCount(without_counters);
  if (exact.unchanged.empty()) return without < with;
  return 2 * without <= with && without + 2 < with;
}

Difference DiffInOrder(const Outline& before, const Outline& after) {
  const Keys keys = Keys::Of(before, after);
  Difference exact = DiffByKeys(before, after, keys);
  if (exact.changes.empty()) return exact;
  if (const std::optional<Keys> stems = keys.WithoutChangedCounters()) {
    Difference loose = DiffByKeys(before, after, *stems);
    if (IsRenumbered(exact, loose)) return loose;
  }
  return exact;
}

ChangeKind Mirrored(ChangeKind kind) {
  switch (kind) {
    case ChangeKind::kSplit:
      return ChangeKind::kMerged;
    case ChangeKind::kMerged:
      return ChangeKind::kSplit;
    case ChangeKind::kAdded:
      return ChangeKind::kRemoved;
    case ChangeKind::kRemoved:
      return ChangeKind::kAdded;
    case ChangeKind::kRegrouped:
      break;
  }
  return kind;
}

}  // namespace

Difference Diff(const Outline& before, const Outline& after) {
  // Ties are broken by side, so two outlines always take the same sides.
  if (Compare(before, after) <= 0) return DiffInOrder(before, after);
  Difference difference = DiffInOrder(after, before);
  for (Change& change : difference.changes) {
    change.kind = Mirrored(change.kind);
    std::swap(change.before, change.after);
  }
  for (auto& [first, second] : difference.unchanged) std::swap(first, second);
  std::swap(difference.before_partners, difference.after_partners);
  return difference;
}

}  // namespace opblame::trace
