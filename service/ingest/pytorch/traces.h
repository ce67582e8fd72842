// Reading the traces of many ranks at once.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include <absl/status/status.h>

#include "service/ingest/pytorch/recording.h"
#include "service/ingest/run.h"

namespace opblame::ingest::pytorch {

// Gives `visit` the recordings of each file, in the order of the files and on this thread. Their
// names are those of `names`, and their stacks and problems are added to the run's.
absl::Status ReadTraces(
    std::span<const parser::File> files, Vocabulary& names, Run& run,
    const std::function<void(const parser::File&, std::deque<Recording>)>& visit);

}  // namespace opblame::ingest::pytorch
