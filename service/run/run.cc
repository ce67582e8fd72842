#include "service/run/run.h"

#include <algorithm>
#include <utility>

namespace opblame {

void Timing::Add(const Timing& other) {
  if (other.run_count == 0) return;
  min_ns = run_count == 0 ? other.min_ns : std::min(min_ns, other.min_ns);
  max_ns = std::max(max_ns, other.max_ns);
  run_count += other.run_count;
  total_ns += other.total_ns;
}

std::vector<KernelStats> Sorted(std::vector<KernelStats> stats) {
  std::ranges::sort(stats, {}, [](const KernelStats& at) { return std::pair(at.rank, at.kernel); });
  return stats;
}

}  // namespace opblame
