// Zip and tar archives as the files in them.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/file.h"
#include "parser/io/problems.h"

namespace opblame::parser {

// Goes by the name: .zip, or .tar with any compression, also as in .tgz.
bool IsArchive(const File& file);

// Whether a file of this name could be part of a profile. It is for files that cannot be read.
bool IsNamedLikeData(std::string_view name);

struct UnpackLimits {
  uint64_t max_bytes = uint64_t{256} << 30;
  uint64_t max_file_count = 1'000'000;
  // If set, it is asked before each piece is unpacked, or read later. An error ends that work.
  std::function<absl::Status()> check;
};

// `file`, which can be read only while `check`, if set, finds no error.
File Checked(const File& file, const std::function<absl::Status()>& check);

// `files`, with each archive replaced by its files, which are named "ARCHIVE/PATH" and lie in a
// Spool: so a path in an archive is only ever a label, and a link leads only within it. A damaged
// archive gives the files before the damage, and a problem. Past a limit it fails with
// RESOURCE_EXHAUSTED.
absl::StatusOr<std::vector<File>> Unpack(std::span<const File> files, Problems& problems,
                                         const UnpackLimits& limits = {});

}  // namespace opblame::parser
