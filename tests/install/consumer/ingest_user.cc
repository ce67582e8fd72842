// Prints what each line costs, for a profile of any format.
#include <iostream>

#include "service/ingest/ingest.h"
#include "trace/blame.h"

int main(int argc, char** argv) {
  namespace trace = opblame::trace;
  const auto run = opblame::ingest::Open({argv + 1, argv + argc});
  if (!run.ok()) {
    std::cerr << run.status() << '\n';
    return 1;
  }
  const trace::BlameReport report =
      trace::Blame(trace::Selection(*run), {.by = trace::BlameBy::kLine});
  for (const trace::BlameEntry* entry : trace::CostliestFirst(report))
    std::cout << entry->name << ' ' << entry->estimated_ns << '\n';
  std::cout << "unattributed " << report.unattributed_ns << '\n';
}
