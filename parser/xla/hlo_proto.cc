// Field numbers are those of xla/service/hlo.proto and xla/xla_data.proto.
#include <array>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "parser/xla/internal/frame_table.h"
#include "parser/xla/internal/wire.h"
#include "parser/xla/module.h"

namespace opblame::parser::xla {
namespace {

using internal::Field;

class Decoder {
 public:
  Module Decode(std::string_view hlo_proto, Place place, Problems& problems) {
    wire_.ForEachField(hlo_proto, [&](const Field& field) {
      if (field.number == 1) DecodeModule(field.bytes);
    });
    if (wire_.damaged()) problems.Add("bad_hlo", place, "an HLO module is damaged or cut off");
    for (const Call& call : calls_) {
      if (const auto callee = indices_.find(call.callee_id); callee != indices_.end()) {
        Computation& caller = module_.computations[call.computation];
        caller.instructions[call.instruction].callees.push_back(callee->second);
      } else {
        problems.Add("bad_hlo", place, "an instruction calls a computation that its module lacks");
      }
    }
    const auto entry = entry_id_ ? indices_.find(*entry_id_) : indices_.end();
    module_.entry = entry != indices_.end() ? entry->second : module_.computations.size() - 1;
    SetFrames(table_, sources_, module_, place, problems);
    return std::move(module_);
  }

 private:
  struct Call {
    uint32_t computation, instruction;
    uint64_t callee_id;
  };

  void DecodeModule(std::string_view bytes) {
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) module_.name = field.bytes;
      if (field.number == 3) DecodeComputation(field.bytes);
      if (field.number == 6) entry_id_ = field.value;
      if (field.number == 17) DecodeFrameTable(field.bytes);
    });
  }

  void DecodeComputation(std::string_view bytes) {
    const uint32_t index = module_.computations.size();
    Computation& computation = module_.computations.emplace_back();
    uint64_t id = 0;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) computation.name = field.bytes;
      if (field.number == 2) DecodeInstruction(field.bytes, index);
      if (field.number == 5) id = field.value;
    });
    indices_[id] = index;
  }

  void DecodeInstruction(std::string_view bytes, uint32_t computation) {
    std::vector<Instruction>& instructions = module_.computations[computation].instructions;
    const uint32_t index = instructions.size();
    Instruction& instruction = instructions.emplace_back();
    wire_.ForEachField(bytes, [&](Field field) {
      if (field.number == 1) instruction.name = field.bytes;
      if (field.number == 2) instruction.opcode = field.bytes;
      if (field.number == 7) DecodeMetadata(field.bytes, {computation, index}, instruction);
      if (field.number != 38) return;
      if (!field.is_bytes) calls_.push_back({computation, index, field.value});
      while (const auto id = internal::TakeVarint(field.bytes)) {
        calls_.push_back({computation, index, *id});
      }
    });
  }

  void DecodeMetadata(std::string_view bytes, internal::SourceMetadata source,
                      Instruction& instruction) {
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 2) instruction.op_name = field.bytes;
      if (field.number == 3) source.file = field.bytes;
      if (field.number == 4) source.line = field.value;
      if (field.number == 15) source.frame_id = field.value;
    });
    sources_.push_back(std::move(source));
  }

  void DecodeFrameTable(std::string_view bytes) {
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) table_.files.emplace_back(field.bytes);
      if (field.number == 2) table_.functions.emplace_back(field.bytes);
      if (field.number != 3 && field.number != 4) return;
      std::array<uint64_t, 4> values{};  // By field number.
      wire_.ForEachField(field.bytes, [&](const Field& part) {
        if (part.number < values.size()) values[part.number] = part.value;
      });
      if (field.number == 3) table_.locations.push_back({values[1], values[2], values[3]});
      if (field.number == 4) table_.frames.push_back({values[1], values[2]});
    });
  }

  internal::Wire wire_;
  Module module_;
  std::optional<uint64_t> entry_id_;
  absl::flat_hash_map<uint64_t, uint32_t> indices_;  // Of computations, by id.
  std::vector<Call> calls_;
  internal::FrameTable table_;
  std::vector<internal::SourceMetadata> sources_;
};

}  // namespace

Module DecodeHloProto(std::string_view bytes, Place place, Problems& problems) {
  return Decoder().Decode(bytes, place, problems);
}

}  // namespace opblame::parser::xla
