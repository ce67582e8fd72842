// Scratch files, and the reference data that conformance tests read.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace opblame::testing {

// A new empty folder, which Bazel removes after the test.
std::filesystem::path MakeScratchFolder();

// Writes `bytes` to `path`, making its folders.
void WriteBytes(const std::filesystem::path& path, std::string_view bytes);

// Throws, and so fails the test, if the file cannot be read.
std::string ReadBytes(const std::filesystem::path& path);

// The reference data's folder, which may not exist.
std::filesystem::path SharedFolder();

}  // namespace opblame::testing

#define SKIP_WITHOUT_SHARED_DATA()                                        \
  if (!std::filesystem::is_directory(::opblame::testing::SharedFolder())) \
  GTEST_SKIP() << "the reference data is absent"
