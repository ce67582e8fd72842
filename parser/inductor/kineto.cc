#include "parser/inductor/kineto.h"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "parser/inductor/internal/timeline.h"
#include "parser/io/window.h"
#include "parser/json/list_reader.h"

namespace opblame::parser::inductor {
namespace {

using json::Cursor;

// Raw JSON, most of which is never decoded.
struct Event {
  std::string_view phase, category, name, process, thread, start, duration;
  std::string_view external_id, correlation;
};

Event ReadEvent(Cursor& json) {
  Event event;
  json.ForEachMember([&](std::string_view key) {
    if (key == "args") {
      return json.ForEachMember([&](std::string_view arg) {
        if (arg == "External id" || arg == "external id") event.external_id = json.Raw();
        if (arg == "correlation") event.correlation = json.Raw();
      });
    }
    const std::string_view value = json.Raw();
    if (key == "ph") event.phase = value;
    if (key == "cat") event.category = value;
    if (key == "name") event.name = value;
    if (key == "pid") event.process = value;
    if (key == "tid") event.thread = value;
    if (key == "ts") event.start = value;
    if (key == "dur") event.duration = value;
  });
  return event;
}

enum class EventKind : uint8_t { kIgnored, kOperator, kLaunch, kKernel };

EventKind KindOf(const Event& event) {
  const std::string_view category = event.category;
  if (event.phase != "X") return EventKind::kIgnored;
  if (category == "cpu_op" || category == "Operator") return EventKind::kOperator;
  if (category == "kernel" || category == "Kernel") return EventKind::kKernel;
  if (category == "user_annotation" && internal::MarksCompiledCode(event.name))
    return EventKind::kOperator;
  const bool is_runtime =
      category.ends_with("_runtime") || category.ends_with("_driver") || category == "Runtime";
  return is_runtime && event.name.find("Launch") != std::string_view::npos ? EventKind::kLaunch
                                                                           : EventKind::kIgnored;
}

uint32_t IdOf(std::string_view number) { return json::Scaled(number, 0).value_or(0); }

class Collector {
 public:
  explicit Collector(Problems& problems) : problems_(problems) {}

  void Add(const Event& event, Place place) {
    const EventKind kind = KindOf(event);
    if (kind == EventKind::kIgnored) return;
    const std::optional<int64_t> start = json::Scaled(event.start, 3);
    const std::optional<int64_t> duration = json::Scaled(event.duration, 3);
    if (!start || duration < 0 || event.name.empty()) {
      return problems_.Add("bad_event", place, "an event lacks a name, or a usable ts or dur");
    }
    if (kind == EventKind::kKernel) {
      timeline_.kernels.push_back(
          {*duration, Intern(event.name), IdOf(event.external_id), IdOf(event.correlation)});
    } else if (kind == EventKind::kLaunch) {
      ThreadOf(event).launches.push_back({*start, *start + *duration, 0, IdOf(event.correlation)});
    } else {
      ThreadOf(event).operators.push_back(
          {*start, *start + *duration, Intern(event.name), IdOf(event.external_id)});
    }
  }

  internal::Timeline Finish() && { return std::move(timeline_); }

 private:
  using ThreadKey = std::pair<std::string, std::string>;

  uint32_t Intern(std::string_view raw) {
    if (const auto known = names_.find(raw); known != names_.end()) return known->second;
    timeline_.names.push_back(Cursor::Unescape(raw));
    return names_[raw_names_.emplace_back(raw)] = timeline_.names.size() - 1;
  }

  internal::HostThread& ThreadOf(const Event& event) {
    if (thread_ == nullptr || event.thread != thread_key_.second ||
        event.process != thread_key_.first) {
      thread_key_ = std::pair(event.process, event.thread);
      internal::HostThread*& thread = threads_[thread_key_];
      if (thread == nullptr) thread = &timeline_.threads.emplace_back();
      thread_ = thread;
    }
    return *thread_;
  }

  Problems& problems_;
  internal::Timeline timeline_;
  std::deque<std::string> raw_names_;
  absl::flat_hash_map<std::string_view, uint32_t> names_;
  absl::flat_hash_map<ThreadKey, internal::HostThread*> threads_;
  // That of the last event, which is mostly that of the next.
  ThreadKey thread_key_;
  internal::HostThread* thread_ = nullptr;
};

std::optional<int32_t> ReadRank(Cursor& json) {
  int64_t rank = -1;
  json.ForEachMember([&](std::string_view key) {
    if (key == "rank") rank = json.Integer().value_or(-1);
  });
  return rank >= 0 && rank <= INT32_MAX ? std::optional<int32_t>(rank) : std::nullopt;
}

std::string ReadChip(Cursor& json) {
  std::string chip;
  json.ForEachElement([&] {
    json.ForEachMember([&](std::string_view key) {
      if (key == "name" && chip.empty()) chip = json.String();
    });
  });
  return chip;
}

}  // namespace

bool IsKinetoTrace(const File& file) {
  // Other profilers write Chrome traces too, and JAX and Ascend leave theirs beside the files that
  // matter. So this looks for what only Kineto puts in one.
  constexpr std::array<std::string_view, 7> kMarks = {
      R"("deviceProperties")", R"("distributedInfo")", R"("External id")", R"("cpu_op")",
      R"("python_function")",  R"("cat": "kernel")",   R"("cat":"kernel")"};
  const std::string head = HeadOf(file);
  const auto has = [&](std::string_view mark) { return head.find(mark) != std::string::npos; };
  const char first = Cursor(head).Peek();
  if (first != '{') return first == '[' && has(R"("External id")");
  return std::ranges::any_of(kMarks, has) || (has(R"("traceEvents")") && has(R"("schemaVersion")"));
}

absl::StatusOr<Trace> ReadKinetoTrace(const File& file, Problems& problems) {
  Trace trace = {.file = file.name()};
  Collector collector(problems);
  const auto on_event = [&](Cursor& json, Place place) {
    const Event event = ReadEvent(json);
    if (!json.ok()) return;
    ++trace.event_count;
    collector.Add(event, place);
  };
  const auto on_member = [&](std::string_view key, Cursor& json) {
    if (key == "distributedInfo") trace.rank = ReadRank(json);
    if (key == "deviceProperties") trace.chip = ReadChip(json);
    if (key == "host_name") trace.host = json.String();
  };
  const json::ListReader reader = {
      .key = "traceEvents", .on_element = on_event, .on_member = on_member, .may_stay_open = true};
  if (absl::Status status = json::ReadList(file, reader, problems); !status.ok()) return status;
  internal::Timeline timeline = std::move(collector).Finish();
  trace.has_device_kernels = !timeline.kernels.empty();
  Reduce(std::move(timeline), trace);
  return trace;
}

}  // namespace opblame::parser::inductor
