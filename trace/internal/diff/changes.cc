#include "trace/internal/diff/changes.h"

#include <algorithm>
#include <numeric>

#include <absl/container/inlined_vector.h>

namespace opblame::trace::internal {
namespace {

using KernelLists = std::array<std::vector<uint32_t>, 2>;

Change ChangeOf(KernelLists kernels) {
  auto& [before, after] = kernels;
  ChangeKind kind = ChangeKind::kRegrouped;
  if (before.size() == 1 && after.size() > 1) kind = ChangeKind::kSplit;
  if (before.size() > 1 && after.size() == 1) kind = ChangeKind::kMerged;
  if (before.empty()) kind = ChangeKind::kAdded;
  if (after.empty()) kind = ChangeKind::kRemoved;
  std::ranges::sort(before);
  std::ranges::sort(after);
  return {kind, std::move(before), std::move(after)};
}

class ChangeFinder {
 public:
  ChangeFinder(const Sides& sides, KernelPairs& pairs) : sides_(sides), pairs_(pairs) {}

  std::vector<Change> Run() && {
    GatherTwins();
    Tie();
    std::vector<std::vector<uint32_t>> components(families_.size());
    for (uint32_t i = 0; i < families_.size(); ++i) components[RootOf(i)].push_back(i);
    for (const std::vector<uint32_t>& component : components) {
      if (component.size() == 1) AddLone(families_[component[0]]);
      if (component.size() > 1) AddTied(component);
    }
    std::erase(pairs_.pairs, kTaken);
    for (const int side : {0, 1}) {
      for (uint32_t i = 0; i < sides_[side].kernel_count(); ++i) {
        if (sides_[side].outline.kernels[i].is_inserted() && !sides_[side].is_paired[i])
          AddAlone(side, i);
      }
    }
    return std::move(changes_);
  }

 private:
  static constexpr Pair kTaken = {kNoPartner, kNoPartner};

  // Twins of one side. A loop over layers gives them where the layers share their operators.
  struct Family {
    int side = 0;
    absl::InlinedVector<uint32_t, 2> kernels;
  };

  // The families that hold one operator.
  struct Holders {
    std::array<absl::InlinedVector<uint32_t, 2>, 2> families;
    std::array<bool, 2> are_tied = {};
  };

  void GatherTwins() {
    for (const int side : {0, 1}) {
      absl::flat_hash_map<uint64_t, uint32_t> positions;
      for (const uint32_t kernel : sides_[side].Leftovers()) {
        const auto [found, is_new] =
            positions.try_emplace(IdentityOfKernel(sides_, side, kernel), families_.size());
        if (is_new) {
          families_.push_back({side});
          for (const uint32_t op : sides_[side].OperatorsOf(kernel))
            holders_[IdentityOf(sides_, side, op)].families[side].push_back(found->second);
        }
        families_[found->second].kernels.push_back(kernel);
      }
    }
    parents_.resize(families_.size());
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  // A producer that the compiler repeats in many kernels would tie unrelated changes together. So
  // an operator with several holders ties only a family that nothing else does.
  void Tie() {
    std::vector<bool> is_tied(families_.size());
    for (const auto& [identity, holders] : holders_) {
      const auto& [before, after] = holders.families;
      if (before.size() != 1 || after.size() != 1) continue;
      Unite(before[0], after[0]);
      is_tied[before[0]] = is_tied[after[0]] = true;
    }
    for (uint32_t i = 0; i < families_.size(); ++i) {
      if (!is_tied[i]) TieByRarestOperator(i);
    }
  }

  void TieByRarestOperator(uint32_t family) {
    const int side = families_[family].side;
    const int other = 1 - side;
    Holders* rarest = nullptr;
    for (const uint32_t op : sides_[side].OperatorsOf(families_[family].kernels[0])) {
      Holders& holders = holders_.at(IdentityOf(sides_, side, op));
      const size_t count = holders.families[other].size();
      if (count > 0 && (rarest == nullptr || count <= rarest->families[other].size()))
        rarest = &holders;
    }
    if (rarest == nullptr) return;
    Unite(family, rarest->families[other][0]);
    if (std::exchange(rarest->are_tied[other], true)) return;
    for (const uint32_t holder : rarest->families[other]) Unite(family, holder);
  }

  uint32_t RootOf(uint32_t i) {
    while (parents_[i] != i) i = parents_[i] = parents_[parents_[i]];
    return i;
  }

  // The lowest is the root, so that the order of the calls does not matter.
  void Unite(uint32_t a, uint32_t b) {
    a = RootOf(a);
    b = RootOf(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

  void AddAlone(int side, uint32_t kernel) {
    KernelLists kernels;
    kernels[side] = {kernel};
    changes_.push_back(ChangeOf(std::move(kernels)));
  }

  void AddLone(const Family& family) {
    const auto twin = pairs_.sole_twins[family.side].find(family.kernels[0]);
    if (twin == pairs_.sole_twins[family.side].end()) {
      for (const uint32_t kernel : family.kernels) AddAlone(family.side, kernel);
      return;
    }
    const auto [before, after] = std::exchange(pairs_.pairs[twin->second], kTaken);
    KernelLists kernels = {{{before}, {after}}};
    for (const uint32_t kernel : family.kernels) kernels[family.side].push_back(kernel);
    changes_.push_back(ChangeOf(std::move(kernels)));
  }

  // Sixty twins that each became two are sixty changes.
  void AddTied(const std::vector<uint32_t>& component) {
    size_t copy_count = SIZE_MAX;
    for (const uint32_t i : component)
      copy_count = std::min(copy_count, families_[i].kernels.size());
    std::vector<KernelLists> copies(copy_count);
    for (const uint32_t i : component) {
      const auto& [side, kernels] = families_[i];
      for (size_t k = 0; k < kernels.size(); ++k)
        copies[k * copy_count / kernels.size()][side].push_back(kernels[k]);
    }
    for (KernelLists& copy : copies) changes_.push_back(ChangeOf(std::move(copy)));
  }

  const Sides& sides_;
  KernelPairs& pairs_;
  std::vector<Family> families_;
  std::vector<uint32_t> parents_;                   // By family.
  absl::flat_hash_map<uint32_t, Holders> holders_;  // By the operator's identity.
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> FindChanges(const Sides& sides, KernelPairs& pairs) {
  return ChangeFinder(sides, pairs).Run();
}

}  // namespace opblame::trace::internal
