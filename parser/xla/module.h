// An HLO module: as much of it as says what became what.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "parser/io/file.h"
#include "parser/io/problems.h"

namespace opblame::parser::xla {

// A frame of the Python stack on which an operation was traced.
struct Frame {
  std::string file;
  std::string function;  // Empty in modules that have no table of frames.
  int32_t line = 0;
  std::optional<uint32_t> caller;  // In Module::frames, and always before this frame.
};

struct Instruction {
  std::string name;
  std::string opcode;
  std::string op_name;            // Such as "jit(forward)/jit(silu)/mul". Often empty.
  std::optional<uint32_t> frame;  // The innermost, in Module::frames.
  std::vector<uint32_t> callees;  // In Module::computations. Bad input may make a cycle.
};

struct Computation {
  std::string name;
  std::vector<Instruction> instructions;
};

struct Module {
  std::string name;
  std::optional<uint64_t> program_id;  // Only a profile has it. 0 is an id like any other.
  std::vector<Computation> computations;
  uint32_t entry = 0;  // In `computations`, unless there are none.
  std::vector<Frame> frames;
};

// Decodes a serialised HloProto. Damage is counted at `place`, and what precedes it is kept.
Module DecodeHloProto(std::string_view bytes, Place place, Problems& problems);

// Whether the file starts like the text of `compile().as_text()` or of `--xla_dump_to`.
bool IsHloText(const File& file);

// The modules in such a file. Fails only if it cannot be read.
absl::StatusOr<std::vector<Module>> ReadHloText(const File& file, Problems& problems);

}  // namespace opblame::parser::xla
