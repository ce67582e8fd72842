#include "parser/msprof/join/spans.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "parser/msprof/decode/host_records.h"
#include "parser/msprof/join/columns.h"

namespace opblame::parser::msprof {
namespace {

class SpanCollector {
 public:
  explicit SpanCollector(const HostContext& host)
      : host_(host), reader_(host.folder, host.capture.problems) {
    ReserveColumn(nodes_, reader_.capacity());
    if (host.wants_events) ReserveColumn(host.capture.events.calls, reader_.capacity());
  }

  absl::StatusOr<Spans> Run() && {
    absl::Status status = reader_.ForEach([&](const ApiEvent& record) {
      if (record.is_event()) return AddEvent(record);
      AddCall(record, record.tick, record.end_tick);
    });
    if (!status.ok()) return status;
    for (const auto& [key, event] : open_events_) {
      host_.capture.problems.Add("unpaired_event", event.place,
                                 "a model's load or run has only one of its two events");
    }
    return Spans{SpanIndex(std::move(models_)), SpanIndex(std::move(nodes_)),
                 SpanIndex(std::move(communication_))};
  }

 private:
  struct OpenEvent {
    uint64_t tick;
    Place place;
  };

  void AddEvent(const ApiEvent& event) {
    const auto [open, is_first] =
        open_events_.try_emplace({event.level, event.type, event.thread, event.request, event.item},
                                 OpenEvent{event.tick, reader_.place()});
    if (is_first) return;
    AddCall(event, open->second.tick, event.tick);
    open_events_.erase(open);
  }

  void AddCall(const ApiEvent& record, uint64_t begin, uint64_t end) {
    if (begin == 0) return;  // The call that turned profiling on began before it could be timed.
    if (end < begin) {
      return host_.capture.problems.Add("bad_record", reader_.place(),
                                        "a call ends before it begins");
    }
    const uint32_t call = host_.wants_events ? KeepCall(record, begin, end) : kNone;
    std::vector<Span>* level = nullptr;
    if (record.level == kModelLevel) level = &models_;
    if (record.level == kNodeLevel) level = &nodes_;
    if (record.level == kCommunicationLevel) level = &communication_;
    if (level == nullptr || begin == end) return;
    level->push_back({begin, end, record.item, record.thread,
                      host_.dictionaries.TypeName(record.level, record.type), call});
  }

  uint32_t KeepCall(const ApiEvent& record, uint64_t begin, uint64_t end) {
    const NameId type = host_.dictionaries.TypeName(record.level, record.type);
    const NameId item = record.level == kModelLevel
                            ? host_.capture.names.Intern(std::to_string(record.item))
                            : host_.dictionaries.ResolveIfKnown(Hash{record.item});
    std::vector<ApiCall>& calls = host_.capture.events.calls;
    calls.push_back({host_.clock.TimeOf(begin),
                     host_.clock.DurationOf(static_cast<int64_t>(end - begin)), record.thread,
                     record.level == kCommunicationLevel && item != 0 ? item : type, item,
                     record.level});
    return calls.size() - 1;
  }

  const HostContext& host_;
  FamilyReader<ApiEvent> reader_;
  std::map<std::tuple<uint16_t, uint32_t, uint32_t, uint32_t, uint64_t>, OpenEvent> open_events_;
  std::vector<Span> models_, nodes_, communication_;
};

}  // namespace

SpanIndex::SpanIndex(std::vector<Span> spans) : spans_(std::move(spans)) {
  const auto outer_first = [](const Span& span) {
    return std::tuple(span.thread, span.begin, ~span.end);
  };
  if (!std::ranges::is_sorted(spans_, {}, outer_first)) {
    std::ranges::stable_sort(spans_, {}, outer_first);
  }
  for (uint32_t i = 1; i < spans_.size(); ++i) {
    if (spans_[i - 1].thread != spans_[i].thread) continue;
    uint32_t parent = i - 1;
    while (parent != kNone && spans_[parent].end <= spans_[i].begin) parent = spans_[parent].parent;
    spans_[i].parent = parent;
  }
}

uint32_t SpanIndex::Find(uint32_t thread, uint64_t tick) {
  const auto began_before = [&](const Span& span) {
    return span.thread < thread || (span.thread == thread && span.begin < tick);
  };
  if (hint_ < spans_.size() && began_before(spans_[hint_])) ++hint_;
  if ((hint_ < spans_.size() && began_before(spans_[hint_])) ||
      (hint_ > 0 && !began_before(spans_[hint_ - 1]))) {
    hint_ = std::ranges::partition_point(spans_, began_before) - spans_.begin();
  }
  if (hint_ == 0 || spans_[hint_ - 1].thread != thread) return kNone;
  uint32_t index = hint_ - 1;
  while (index != kNone && spans_[index].end < tick) index = spans_[index].parent;
  return index;
}

absl::StatusOr<Spans> ReadSpans(const HostContext& host) { return SpanCollector(host).Run(); }

}  // namespace opblame::parser::msprof
