// Lock files as outlines, and back.
#pragma once

#include <vector>

#include "parser/lock/lock.h"
#include "service/ingest/ingest.h"
#include "trace/outline.h"

namespace opblame::ingest {

// A lock file that stands alone. It is no run, so reading it as one only says what it is for.
extern const Format kLock;

// The outline's texts are views into `models`, and its kernels' nodes are their lines.
trace::Outline OutlineOf(const std::vector<parser::lock::Model>& models);

std::vector<parser::lock::Model> ToLockModels(const trace::Outline& outline);

}  // namespace opblame::ingest
