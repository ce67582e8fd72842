// The INPUT arguments.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/file.h"
#include "service/cli/command.h"
#include "service/cli/session.h"

namespace opblame::cli {

// A stored run, or files.
struct Input {
  // For commands that must not go on with a part of a profile.
  absl::Status CheckWhole() const;

  std::string run;
  std::vector<parser::File> files;
  std::string lost_file;  // The first that may be part of the profile, but cannot be read.
};

// Declares INPUT.
void AddInputs(Arguments& arguments, std::vector<std::string>& names);

// Declares --steps.
void AddStepCount(Arguments& arguments, std::optional<int>& count);

// Each name is a file, a folder, or "run:NAME", which must stand alone. Only the files of the
// format found are kept, so that no others are ever uploaded.
absl::StatusOr<Input> OpenInputs(const std::vector<std::string>& names, Session& session);

}  // namespace opblame::cli
