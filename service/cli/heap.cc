#include "service/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace opblame::cli {

void AskForHugePages() {
#if defined(M_TOP_PAD) && defined(MADV_HUGEPAGE)
  constexpr int kHeapBytes = 128 << 20;
  mallopt(M_MMAP_THRESHOLD, kHeapBytes / 4);
  mallopt(M_TOP_PAD, kHeapBytes);
  char* const start = static_cast<char*>(sbrk(0));
  void* volatile growth = std::malloc(1 << 20);
  std::free(growth);
  madvise(start, static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
#endif
}

}  // namespace opblame::cli
