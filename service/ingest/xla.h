#pragma once

#include "service/ingest/ingest.h"

namespace opblame::ingest {

// XLA profiles and optimised HLO text. Each device is a rank.
extern const Format kXla;

}  // namespace opblame::ingest
