// Files to a run, whatever their format.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/archive/archive.h"
#include "parser/io/file.h"
#include "service/run/run.h"

namespace opblame::ingest {

// A compiler's output. To add one, define this in a file here, and list it in ingest.cc.
struct Format {
  std::string_view name;
  std::string_view description;  // Completes "expected ...".
  // Those of the files that are its own. It should read little or nothing of them.
  std::vector<parser::File> (*select)(std::span<const parser::File> files);
  // Is given what `select` chose. Fails only if nothing can be made of it.
  absl::StatusOr<Run> (*read)(std::span<const parser::File> files);
};

struct Selection {
  const Format* format;
  std::vector<parser::File> files;
};

// Detects the format, and picks out its files. Fails with INVALID_ARGUMENT, saying what was
// expected in `place`, if there is none or more than one.
absl::StatusOr<Selection> SelectFiles(std::span<const parser::File> files, std::string_view place);

// Archives among the files are unpacked first.
absl::StatusOr<Run> ReadRun(std::span<const parser::File> files,
                            const parser::UnpackLimits& limits);

}  // namespace opblame::ingest
