// What counts as one run, for every format. It goes by what files record, and not by their names.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/file.h"
#include "service/ingest/format.h"

namespace opblame::ingest {

// The run of the format's `files`, in which a copy counts once. Of several recordings it takes the
// newest, with a note. It fails, and names two, if the newest is not whole or cannot be told.
absl::StatusOr<Run> ReadOneRecording(const Format& format, std::vector<parser::File> files);

}  // namespace opblame::ingest
