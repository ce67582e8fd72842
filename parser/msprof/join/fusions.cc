#include "parser/msprof/join/fusions.h"

#include <algorithm>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "parser/msprof/decode/host_records.h"
#include "parser/msprof/join/columns.h"

namespace opblame::parser::msprof {
namespace {

// A fusion of N operators is N/8 full records and one with the rest, alike in all else. Nothing
// marks the last, and another thread's records may come between them.
class FusionMerger {
 public:
  FusionMerger(const HostContext& host, ModelIndex& models)
      : host_(host), capture_(host.capture), models_(models) {}

  absl::Status Run() {
    FamilyReader<FusionOpInfo> reader(host_.folder, capture_.problems);
    ReserveColumn(capture_.fusions, reader.capacity());
    ReserveColumn(capture_.originals, 8 * reader.capacity());
    return reader.ForEach([&](const FusionOpInfo& record) {
      if (record.originals.overflows()) {
        return capture_.problems.Add(
            "bad_record", reader.place(),
            fmt::format("a fusion record claims {} operators, and has room for 8",
                        record.originals.count));
      }
      for (const Hash hash : record.originals.items()) host_.dictionaries.Prefetch(hash);
      if (!Continues(record)) Begin(record, reader);
      Extend(record);
    });
  }

 private:
  struct OpenFusion {
    FusionOpInfo first;
    size_t index;
  };

  bool Continues(const FusionOpInfo& record) const {
    const auto open = open_.find(record.thread);
    if (open == open_.end()) return false;
    const FusionOpInfo& first = open->second.first;
    // A model can be reported again, and then its first record comes round a second time.
    return record.tick == first.tick && record.name == first.name &&
           !std::ranges::equal(record.originals.items(), first.originals.items());
  }

  void Begin(const FusionOpInfo& record, const RecordReader& reader) {
    if (record.memory != record.memory.Unwrapped()) {
      capture_.problems.Add("overflowed_size", reader.place(),
                            "a memory size of 2 GiB or more overflowed when it was recorded; "
                            "the size shown may lack a multiple of 4 GiB");
    }
    open_.insert_or_assign(record.thread, OpenFusion{record, capture_.fusions.size()});
    capture_.fusions.push_back({
        .level = record.level,
        .type = host_.dictionaries.TypeName(record.level, record.type),
        .thread = record.thread,
        .tick = record.tick,
        .time_ns = host_.clock.TimeOf(record.tick),
        .name = host_.dictionaries.Resolve(record.name),
        .model = models_.Find(record.thread, record.tick).model,
        .first_original = static_cast<uint32_t>(capture_.originals.size()),
        .memory = record.memory,
    });
  }

  void Extend(const FusionOpInfo& record) {
    const auto open = open_.find(record.thread);
    Fusion& fusion = capture_.fusions[open->second.index];
    std::vector<NameId>& originals = capture_.originals;
    if (fusion.first_original + fusion.original_count != originals.size()) {
      // Another thread's operators came between. Move these behind them, to keep them together.
      const std::span<const NameId> earlier = capture_.OriginalsOf(fusion);
      const std::vector<NameId> copy(earlier.begin(), earlier.end());
      fusion.first_original = originals.size();
      originals.insert(originals.end(), copy.begin(), copy.end());
    }
    for (const Hash hash : record.originals.items()) {
      originals.push_back(host_.dictionaries.Resolve(hash));
    }
    fusion.original_count += record.originals.count;
    if (!record.originals.is_full()) open_.erase(open);
  }

  const HostContext& host_;
  Capture& capture_;
  ModelIndex& models_;
  absl::flat_hash_map<uint32_t, OpenFusion> open_;  // By thread.
};

}  // namespace

absl::Status ReadFusions(const HostContext& host, ModelIndex& models) {
  return FusionMerger(host, models).Run();
}

}  // namespace opblame::parser::msprof
