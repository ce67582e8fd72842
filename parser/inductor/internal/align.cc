#include "parser/inductor/internal/align.h"

#include <algorithm>
#include <numeric>

#include <absl/container/flat_hash_map.h>

#include "parser/inductor/kernel_names.h"

namespace opblame::parser::inductor::internal {
namespace {

// Calls and kernels that may be each other's, in order.
struct Group {
  std::vector<uint32_t> calls;
  std::vector<uint32_t> kernels;
};

class Aligner {
 public:
  Aligner(std::span<const Call> calls, std::span<const Kernel> kernels)
      : calls_(calls), kernels_(kernels), matches_(calls.size()), taken_(kernels.size()) {}

  std::vector<std::optional<uint32_t>> Run() && {
    Group all = {std::vector<uint32_t>(calls_.size()), std::vector<uint32_t>(kernels_.size())};
    std::iota(all.calls.begin(), all.calls.end(), 0);
    std::iota(all.kernels.begin(), all.kernels.end(), 0);
    MatchNames(all);
    // What is left lies in gaps between matches, where there are fewer namesakes to confuse.
    Group gap;
    uint32_t next_kernel = 0;
    for (uint32_t call = 0; call <= calls_.size(); ++call) {
      const bool is_end = call == calls_.size();
      if (!is_end && !matches_[call]) {
        gap.calls.push_back(call);
        continue;
      }
      for (const size_t end = is_end ? kernels_.size() : *matches_[call]; next_kernel < end;
           ++next_kernel) {
        if (!taken_[next_kernel]) gap.kernels.push_back(next_kernel);
      }
      if (!gap.calls.empty()) MatchGap(gap);
      gap = {};
    }
    return std::move(matches_);
  }

 private:
  void Match(uint32_t call, uint32_t kernel) {
    matches_[call] = kernel;
    taken_[kernel] = true;
  }

  void MatchInOrder(const Group& group) {
    for (size_t i = 0; i < group.calls.size(); ++i) Match(group.calls[i], group.kernels[i]);
  }

  void MatchNames(const Group& group) {
    absl::flat_hash_map<std::string_view, Group> by_name;
    for (const uint32_t call : group.calls)
      by_name[CommonName(calls_[call].name)].calls.push_back(call);
    for (const uint32_t kernel : group.kernels)
      by_name[CommonName(kernels_[kernel].key)].kernels.push_back(kernel);
    for (const auto& [name, namesakes] : by_name) {
      if (namesakes.calls.size() == namesakes.kernels.size()) {
        MatchInOrder(namesakes);
      } else if (namesakes.kernels.size() == 1 &&
                 (IsGenerated(name) || !HandleOf(kernels_[namesakes.kernels[0]].key))) {
        // A key without a handle stands for every call site.
        for (const uint32_t call : namesakes.calls) Match(call, namesakes.kernels[0]);
      }
    }
  }

  // A run that the end of the trace cut short has made only the first of its calls.
  void MatchPrefix(const Group& gap) {
    Group prefix = {gap.calls};
    for (const uint32_t kernel : gap.kernels) {
      if (prefix.kernels.size() == gap.calls.size()) break;
      if (CommonName(calls_[gap.calls[prefix.kernels.size()]].name) !=
          CommonName(kernels_[kernel].key))
        return;
      prefix.kernels.push_back(kernel);
    }
    if (prefix.kernels.size() == gap.calls.size()) MatchInOrder(prefix);
  }

  void MatchGap(Group gap) {
    if (gap.calls.back() + 1 == calls_.size()) MatchPrefix(gap);
    if (matches_[gap.calls.back()]) return;
    MatchNames(gap);
    // Library kernels run under other names: a vendor's, or those of the ops that they call.
    std::erase_if(gap.calls, [&](uint32_t call) {
      return matches_[call] || IsGenerated(CommonName(calls_[call].name));
    });
    std::erase_if(gap.kernels, [&](uint32_t kernel) {
      return taken_[kernel] || IsGenerated(CommonName(kernels_[kernel].key));
    });
    const bool all_bare =
        std::ranges::all_of(gap.calls, [&](uint32_t call) { return calls_[call].is_bare_kernel; });
    if (gap.kernels.size() == 1) {
      for (const uint32_t call : gap.calls) Match(call, gap.kernels[0]);
    } else if (all_bare && gap.calls.size() == gap.kernels.size()) {
      MatchInOrder(gap);
    }
  }

  std::span<const Call> calls_;
  std::span<const Kernel> kernels_;
  std::vector<std::optional<uint32_t>> matches_;
  std::vector<bool> taken_;
};

}  // namespace

std::vector<std::optional<uint32_t>> Align(std::span<const Call> calls,
                                           std::span<const Kernel> kernels) {
  return Aligner(calls, kernels).Run();
}

}  // namespace opblame::parser::inductor::internal
