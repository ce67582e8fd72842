#include "parser/xla/internal/frame_table.h"

#include <absl/container/flat_hash_map.h>

namespace opblame::parser::xla::internal {
namespace {

template <typename T>
T ById(const std::vector<T>& items, uint64_t id) {
  return id - 1 < items.size() ? items[id - 1] : T();
}

int32_t AsLine(uint64_t line) { return line <= INT32_MAX ? static_cast<int32_t>(line) : 0; }

}  // namespace

void SetFrames(const FrameTable& table, const std::vector<SourceMetadata>& sources, Module& module,
               Place place, Problems& problems) {
  for (const auto& [location_id, parent_id] : table.frames) {
    const FrameTable::Location location = ById(table.locations, location_id);
    Frame frame = {ById(table.files, location.file_id), ById(table.functions, location.function_id),
                   AsLine(location.line)};
    if (parent_id - 1 < module.frames.size()) frame.caller = parent_id - 1;
    module.frames.push_back(std::move(frame));
  }
  absl::flat_hash_map<std::pair<std::string_view, uint64_t>, uint32_t> bare_frames;
  for (const SourceMetadata& source : sources) {
    Instruction& instruction =
        module.computations[source.computation].instructions[source.instruction];
    const uint64_t index = source.frame_id - 1;
    if (index < table.frames.size() && !module.frames[index].file.empty()) {
      instruction.frame = index;
    } else if (!source.file.empty()) {
      const auto [found, is_new] =
          bare_frames.try_emplace({source.file, source.line}, module.frames.size());
      if (is_new) module.frames.push_back({.file = source.file, .line = AsLine(source.line)});
      instruction.frame = found->second;
    } else if (source.frame_id != 0) {
      problems.Add("unknown_frame", place,
                   "an instruction names a stack frame that its module does not list");
    }
  }
}

}  // namespace opblame::parser::xla::internal
