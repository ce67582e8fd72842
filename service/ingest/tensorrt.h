#pragma once

#include "service/ingest/ingest.h"

namespace opblame::ingest {

// The layer information and profiles of trtexec. Each engine is a model.
extern const Format kTensorRt;

}  // namespace opblame::ingest
