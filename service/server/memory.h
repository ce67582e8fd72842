// The process's memory.
#pragma once

#include <cstdint>

namespace opblame::server {

// What it holds now, without the files that it has mapped.
uint64_t MemoryInUse();

// What it could hold: the machine's, or less if its control group says so.
uint64_t MemoryAvailable();

// Whether it holds over `bytes`, even after giving back what is free.
bool UsesMoreMemoryThan(uint64_t bytes);

}  // namespace opblame::server
