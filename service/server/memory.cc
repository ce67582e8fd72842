#include "service/server/memory.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace opblame::server {

uint64_t MemoryInUse() {
  uint64_t size = 0;
  uint64_t resident = 0;
  uint64_t shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

uint64_t MemoryAvailable() {
  uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  // A container sees its own group at the root, of either version.
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (uint64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

bool UsesMoreMemoryThan(uint64_t bytes) {
  if (MemoryInUse() <= bytes) return false;
  malloc_trim(0);
  return MemoryInUse() > bytes;
}

}  // namespace opblame::server
