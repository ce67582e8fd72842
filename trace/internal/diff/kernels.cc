#include "trace/internal/diff/kernels.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string_view>

#include <absl/container/inlined_vector.h>

namespace opblame::trace::internal {
namespace {

// Kernels of both sides that could be paired with each other.
using Bucket = std::array<absl::InlinedVector<uint32_t, 2>, 2>;

// Buckets by key, in order of first use.
template <typename Key>
class Buckets {
 public:
  explicit Buckets(size_t expected_count = 0) : positions_(expected_count) {
    buckets_.reserve(expected_count);
  }

  void Add(const Key& key, int side, uint32_t kernel) {
    const auto [found, is_new] = positions_.try_emplace(key, buckets_.size());
    if (is_new) buckets_.emplace_back();
    buckets_[found->second][side].push_back(kernel);
  }

  std::vector<Bucket>& list() { return buckets_; }

 private:
  absl::flat_hash_map<Key, size_t> positions_;
  std::vector<Bucket> buckets_;
};

class KernelPairer {
 public:
  explicit KernelPairer(Sides& sides) : sides_(sides) {}

  KernelPairs Run(std::span<const Pair> models) && {
    PairTwins();
    PairInPlace();
    PairMoved();
    places_ = {};
    for (const auto& [a, b] : models)
      PairInserted({sides_[0].outline.models[a].kernels, sides_[1].outline.models[b].kernels});
    PairInserted({{{0, sides_[0].kernel_count()}, {0, sides_[1].kernel_count()}}});
    return std::move(result_);
  }

 private:
  void Add(uint32_t a, uint32_t b) {
    sides_[0].is_paired[a] = sides_[1].is_paired[b] = true;
    result_.pairs.emplace_back(a, b);
  }

  void AddInOrder(const Bucket& bucket) {
    for (size_t i = 0; i < std::min(bucket[0].size(), bucket[1].size()); ++i)
      Add(bucket[0][i], bucket[1][i]);
  }

  void PairTwins() {
    Buckets<uint64_t> twins(sides_[0].kernel_count());
    for (const int side : {0, 1}) {
      for (const uint32_t kernel : sides_[side].Leftovers())
        twins.Add(IdentityOfKernel(sides_, side, kernel), side, kernel);
    }
    for (const Bucket& bucket : twins.list()) {
      if (bucket[0].size() == bucket[1].size()) AddInOrder(bucket);
    }
    for (const Bucket& bucket : twins.list()) {
      if (bucket[0].size() == bucket[1].size()) continue;
      AddNearest(bucket);
      for (const int side : {0, 1}) {
        if (bucket[1 - side].size() != 1) continue;
        for (const uint32_t kernel : bucket[side])
          result_.sole_twins[side][kernel] = result_.pairs.size() - 1;
      }
    }
  }

  // The same keys and one operator in common: only operators with equal keys were exchanged.
  void PairInPlace() {
    absl::flat_hash_map<std::pair<uint64_t, uint32_t>, std::vector<uint32_t>> holders;
    std::vector<uint32_t> later = sides_[1].Leftovers();
    std::ranges::reverse(later);
    for (const uint32_t kernel : later) {
      for (const uint32_t op : sides_[1].OperatorsOf(kernel))
        holders[{sides_[1].signatures[kernel], op}].push_back(kernel);
    }
    for (const uint32_t kernel : sides_[0].Leftovers()) {
      for (const uint32_t op : sides_[0].OperatorsOf(kernel)) {
        const auto found = holders.find({sides_[0].signatures[kernel], sides_[0].partners[op]});
        if (found == holders.end()) continue;
        std::vector<uint32_t>& others = found->second;
        while (!others.empty() && sides_[1].is_paired[others.back()]) others.pop_back();
        if (others.empty()) continue;
        Add(kernel, others.back());
        break;
      }
    }
  }

  // The same keys elsewhere. A kernel whose operators all surely stayed did not move, unless
  // moves explain everything and the operators are in another order.
  void PairMoved() {
    std::array<uint64_t, 2> sums = {};
    for (const int side : {0, 1}) {
      for (const uint32_t kernel : sides_[side].Leftovers())
        sums[side] += Mix(sides_[side].signatures[kernel]);
    }
    const bool all_moved =
        sums[0] == sums[1] && std::ranges::count(sides_[0].partners, kNoPartner) > 0;
    Buckets<uint64_t> alike;
    for (const int side : {0, 1}) {
      const Side& own = sides_[side];
      // Those with a part that stayed are the last to be taken for moved.
      std::vector<std::pair<int64_t, uint32_t>> candidates;
      for (const uint32_t kernel : own.Leftovers()) {
        const std::vector<uint32_t>& ops = own.OperatorsOf(kernel);
        if (!all_moved && std::ranges::all_of(ops, [&](uint32_t op) { return own.is_sure[op]; }))
          continue;
        const auto has_partner = [&](uint32_t op) { return own.partners[op] != kNoPartner; };
        candidates.emplace_back(std::ranges::count_if(ops, has_partner), kernel);
      }
      std::ranges::sort(candidates);
      for (const auto& [stayed, kernel] : candidates)
        alike.Add(own.signatures[kernel], side, kernel);
    }
    for (const Bucket& bucket : alike.list()) AddInOrder(bucket);
  }

  void PairInserted(const std::array<Outline::Range, 2>& ranges) {
    Buckets<std::string_view> alike;
    for (const int side : {0, 1}) {
      for (uint32_t i = ranges[side].begin; i < ranges[side].end; ++i) {
        const Outline::Kernel& kernel = sides_[side].outline.kernels[i];
        if (kernel.is_inserted() && !sides_[side].is_paired[i])
          alike.Add(kernel.inserted_as, side, i);
      }
    }
    for (const Bucket& bucket : alike.list()) AddNearest(bucket);
  }

  // The kernels of the bucket are interchangeable, so this only decides which are named as left
  // over: those that stand where the other side has none.
  void AddNearest(const Bucket& bucket) {
    if (bucket[0].size() == bucket[1].size() || bucket[0].empty() || bucket[1].empty()) {
      AddInOrder(bucket);
      return;
    }
    if (places_[0].empty()) FindPlaces(!sides_[0].outline.kernels[bucket[0][0]].is_inserted());
    const int more = bucket[0].size() > bucket[1].size() ? 0 : 1;
    size_t next = 0;
    size_t spare = bucket[more].size() - bucket[1 - more].size();
    for (const uint32_t kernel : bucket[1 - more]) {
      const auto distance = [&](size_t i) {
        return std::abs(places_[more][bucket[more][i]] - places_[1 - more][kernel]);
      };
      for (; spare > 0 && distance(next + 1) < distance(next); --spare) ++next;
      const uint32_t other = bucket[more][next++];
      Add(more == 0 ? other : kernel, more == 0 ? kernel : other);
    }
  }

  // Numbers the kernels of both sides so that paired ones are level. An outline keeps inserted
  // kernels in their places, but not twins: only their nodes say where those stood.
  void FindPlaces(bool by_node) {
    std::array<std::vector<uint32_t>, 2> orders;
    for (const int side : {0, 1}) {
      const std::vector<Outline::Kernel>& kernels = sides_[side].outline.kernels;
      orders[side].resize(kernels.size());
      std::iota(orders[side].begin(), orders[side].end(), 0);
      if (by_node)
        std::ranges::sort(orders[side], {}, [&](uint32_t i) { return Pair(kernels[i].node, i); });
      places_[side].resize(kernels.size());
    }
    std::vector<uint32_t> partners(places_[0].size(), kNoPartner);
    for (const auto& [a, b] : result_.pairs) partners[a] = b;
    int64_t place = 0;
    for (const uint32_t kernel : orders[1]) places_[1][kernel] = ++place;
    place = 0;
    for (const uint32_t kernel : orders[0]) {
      place = partners[kernel] == kNoPartner ? place + 1 : places_[1][partners[kernel]];
      places_[0][kernel] = place;
    }
  }

  Sides& sides_;
  KernelPairs result_;
  std::array<std::vector<int64_t>, 2> places_;
};

}  // namespace

KernelPairs PairKernels(Sides& sides, std::span<const Pair> models) {
  return KernelPairer(sides).Run(models);
}

}  // namespace opblame::trace::internal
