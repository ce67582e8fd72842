// Which files of a folder an export may replace, and which it must.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace opblame::cli {

// Open files, by the names that they are to have.
using NewFiles = std::map<std::string, int, std::less<>>;

// Marks a file as ours, and as of the run with this digest, until it is changed. Not every file
// system keeps the mark.
void MarkExported(int descriptor, uint64_t run);

// Ascend's tables are read together, so those of an earlier export that `files` do not replace must
// go. Returns them. Fails if that, or `files`, would cost a file that is not known to be ours.
absl::StatusOr<std::vector<std::filesystem::path>> FindOutdated(const std::filesystem::path& folder,
                                                                const NewFiles& files,
                                                                uint64_t run);

}  // namespace opblame::cli
