// Tuning of the allocator, which is the process's and so no library's to do.
#pragma once

namespace opblame::cli {

// Looking up names all over a fresh heap spends a third of its time on page faults and TLB misses.
// This is only advice to the system.
void AskForHugePages();

}  // namespace opblame::cli
