// A lock file: which operators share a kernel, as text to commit. docs/diff.md gives the grammar.
//
//   opblame.lock/v1
//   kernel
//     conv
//   kernel
//     ^ conv
//     relu
//   inserted TransData
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/file.h"

namespace opblame::parser::lock {

inline constexpr std::string_view kVersion = "opblame.lock/v1";

struct Kernel {
  std::vector<uint32_t> operators;  // In Model::keys, ascending. Empty if the compiler inserted it.
  std::string inserted_as;
  uint32_t line = 0;  // Where it was read, from 1.
};

struct Model {
  std::string name;
  std::vector<std::string>
      keys;  // Of its operators, in the order in which kernels first hold them.
  std::vector<Kernel> kernels;
};

// What some ranks run.
struct Section {
  std::vector<int32_t> ranks;  // Ascending. Empty in the one section that holds for every rank.
  std::vector<Model> models;
};

using Lock = std::vector<Section>;

// Whether the file has a version line near its start, or is named "*.lock".
bool IsLock(const File& file);

// A gate must not pass on half a baseline, so any fault is INVALID_ARGUMENT, with its line.
absl::StatusOr<Lock> Read(const File& file);

// Any text in `lock` is read back as it was, and none can steer a terminal.
std::string Write(const Lock& lock);

}  // namespace opblame::parser::lock
