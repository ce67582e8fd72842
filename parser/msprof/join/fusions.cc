#include "parser/msprof/join/fusions.h"

#include <algorithm>
#include <map>
#include <vector>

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
    absl::Status status = reader.ForEach([&](const FusionOpInfo& record) {
      if (record.originals.overflows()) {
        return capture_.problems.Add(
            "bad_record", reader.place(),
            fmt::format("a fusion record claims {} operators, and has room for 8",
                        record.originals.count));
      }
      host_.dictionaries.Prefetch(record.name);
      for (const Hash hash : record.originals.items()) host_.dictionaries.Prefetch(hash);
      Add(record, reader);
    });
    while (!open_.empty()) Close(open_.begin());
    return status;
  }

 private:
  // Its operators are held back until the last, so that they lie together in the capture.
  struct OpenFusion {
    FusionOpInfo first;
    size_t index;
    std::vector<NameId> originals;

    // A model can be reported again, and then its first record comes round a second time.
    bool GoesOnIn(const FusionOpInfo& record) const {
      return record.tick == first.tick && record.name == first.name &&
             !std::ranges::equal(record.originals.items(), first.originals.items());
    }
  };
  using OpenFusions = std::map<uint32_t, OpenFusion>;  // By thread.

  void Add(const FusionOpInfo& record, const RecordReader& reader) {
    if (const auto open = open_.find(record.thread); open != open_.end()) {
      const bool goes_on = open->second.GoesOnIn(record);
      if (goes_on) AppendOriginals(record, open->second.originals);
      if (!goes_on || !record.originals.is_full()) Close(open);
      if (goes_on) return;
    }
    Begin(record, reader);
    if (!record.originals.is_full()) return AppendOriginals(record, capture_.originals);
    const auto open = open_.emplace(record.thread, OpenFusion{record, capture_.fusions.size() - 1});
    AppendOriginals(record, open.first->second.originals);
  }

  void Begin(const FusionOpInfo& record, const RecordReader& reader) {
    if (record.memory != record.memory.Unwrapped()) {
      capture_.problems.Add("overflowed_size", reader.place(),
                            "a memory size of 2 GiB or more overflowed when it was recorded; "
                            "the size shown may lack a multiple of 4 GiB");
    }
    capture_.fusions.push_back({
        .level = record.level,
        .type = host_.dictionaries.TypeName(record.level, record.type),
        .thread = record.thread,
        .tick = record.tick,
        .time_ns = host_.clock.TimeOf(record.tick),
        .name = host_.dictionaries.Resolve(record.name),
        .model = models_.Find(record.thread, record.tick).model,
        .first_original = static_cast<uint32_t>(capture_.originals.size()),
        .original_count = record.originals.count,
        .memory = record.memory,
    });
  }

  void AppendOriginals(const FusionOpInfo& record, std::vector<NameId>& originals) {
    for (const Hash hash : record.originals.items())
      originals.push_back(host_.dictionaries.Resolve(hash));
  }

  void Close(OpenFusions::iterator open) {
    const std::vector<NameId>& originals = open->second.originals;
    Fusion& fusion = capture_.fusions[open->second.index];
    fusion.first_original = capture_.originals.size();
    fusion.original_count = originals.size();
    capture_.originals.insert(capture_.originals.end(), originals.begin(), originals.end());
    open_.erase(open);
  }

  const HostContext& host_;
  Capture& capture_;
  ModelIndex& models_;
  OpenFusions open_;
};

}  // namespace

absl::Status ReadFusions(const HostContext& host, ModelIndex& models) {
  return FusionMerger(host, models).Run();
}

}  // namespace opblame::parser::msprof
