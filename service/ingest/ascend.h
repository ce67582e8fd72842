#pragma once

#include "service/ingest/ingest.h"

namespace opblame::ingest {

// Raw captures of Huawei's Ascend profiler. Each device of each capture is a rank.
extern const Format kAscend;

}  // namespace opblame::ingest
