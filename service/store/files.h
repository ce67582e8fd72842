// What the SQLite store needs of the file system.
#pragma once

#include <cstdint>
#include <filesystem>

namespace opblame::store {

// Makes the file and its folders, where they are missing, for this user alone. SQLite gives its
// logs the file's mode. Opening the file reports any failure.
void CreatePrivately(const std::filesystem::path& path);

// Takes a store, its logs and its folder from the group and from others.
void MakePrivate(const std::filesystem::path& path);

// Whether other machines may have the file open too.
bool IsOnNetwork(const std::filesystem::path& path);

// True too if the file system does not say.
bool CanGrowTo(const std::filesystem::path& path, uint64_t bytes);

}  // namespace opblame::store
