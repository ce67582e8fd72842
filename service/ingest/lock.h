// Lock files as sides of a diff, and back.
#pragma once

#include <string>

#include "parser/lock/lock.h"
#include "service/ingest/format.h"
#include "trace/side.h"

namespace opblame::ingest {

// A lock file that stands alone. It is no run, so reading it as one only says what it is for.
extern const Format kLock;

// Its kernels' nodes are their lines in the file.
trace::Side SideOf(parser::lock::Lock lock, std::string file_name);

// Ranks with equal outlines share a section, which names no rank if it is the only one.
parser::lock::Lock ToLock(const trace::Side& side);

}  // namespace opblame::ingest
