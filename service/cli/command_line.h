// Parsing the command line. Only this file's source includes CLI11, which is slow to compile.
#pragma once

#include <absl/status/statusor.h>

#include "service/cli/command.h"
#include "service/cli/session.h"

namespace opblame::cli {

// Fills in `options` and the chosen command's arguments, and returns that command; or null, if
// it printed help or the version instead. It overwrites a database's address in `argv`.
absl::StatusOr<Command*> ParseCommandLine(int argc, char** argv, const Commands& commands,
                                          SessionOptions& options);

}  // namespace opblame::cli
