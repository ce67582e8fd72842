#include "parser/msprof/join/models.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <utility>

#include "parser/msprof/decode/host_records.h"

namespace opblame::parser::msprof {
namespace {

using NamesByTick = std::map<uint64_t, NameId>;

// The name reported within `span`, or else nearest to it: ids are used again after an unload.
NameId NearestName(const NamesByTick& names, const Span& span) {
  if (names.empty()) return 0;
  const auto after = names.upper_bound(span.end);
  if (after == names.begin()) return after->second;
  const auto before = std::prev(after);
  const bool after_is_nearer = after != names.end() && before->first < span.begin &&
                               after->first - span.end < span.begin - before->first;
  return (after_is_nearer ? after : before)->second;
}

}  // namespace

absl::StatusOr<ModelIndex> ModelIndex::Read(const HostContext& host, SpanIndex spans) {
  std::map<uint32_t, NamesByTick> names;
  absl::Status status = FamilyReader<GraphIdMap>(host.folder, host.capture.problems)
                            .ForEach([&](const GraphIdMap& record) {
                              names[record.model_id][record.tick] =
                                  host.dictionaries.Resolve(record.model_name);
                            });
  if (!status.ok()) return status;

  std::vector<uint32_t> by_time(spans.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::ranges::stable_sort(by_time, {}, [&](uint32_t i) { return spans[i].begin; });

  ModelIndex index;
  index.calls_.resize(spans.size());
  const NameId load = host.capture.names.Intern("ModelLoad");
  std::vector<Model>& models = host.capture.models;
  std::map<uint32_t, uint32_t> loaded;  // Model id to its latest index.
  for (const uint32_t i : by_time) {
    const Span& span = spans[i];
    const auto id = static_cast<uint32_t>(span.item);
    if (id == kNone) continue;
    if (span.type == load || !loaded.contains(id)) {
      loaded[id] = models.size();
      models.push_back({id, NearestName(names[id], span)});
    }
    index.calls_[i] = {loaded[id], span.type == load};
  }
  index.spans_ = std::move(spans);
  return index;
}

}  // namespace opblame::parser::msprof
