#pragma once

#include "service/ingest/format.h"

namespace opblame::ingest {

// The value of RunFile.api_version.
inline constexpr std::string_view kRunFileVersion = "opblame.run/v1";

// A run in the form of run_file.proto, as JSON or as protobuf.
extern const Format kRunFile;

}  // namespace opblame::ingest
