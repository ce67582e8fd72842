// Any run as trace-event JSON: a process for each rank, with a track for each activity.
#include <algorithm>
#include <map>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "service/report/export/export.h"
#include "service/report/export/lanes.h"
#include "service/report/export/text_file.h"
#include "trace/blame.h"
#include "trace/idle.h"

namespace opblame::exporting {
namespace {

constexpr std::array<std::string_view, 4> kTrackNames = {"compute", "communication", "copies",
                                                         "idle"};

std::string JsonString(std::string_view text) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer>(buffer).String(text.empty() ? "" : text.data(),
                                                            text.size());
  return {buffer.GetString(), buffer.GetSize()};
}

// For a rank that keeps no events: each sample's time in a step, end to end.
std::vector<trace::Event> MeanStepOf(const trace::Rank& rank) {
  std::vector<trace::Event> events;
  int64_t start_ns = 0;
  for (const trace::Sample& sample : rank.samples) {
    if (sample.is_outside_steps) continue;
    const int64_t ns = sample.time.total_ns / std::max<int64_t>(rank.steps.count, 1);
    events.push_back({start_ns, ns, sample.kernel, sample.stack, 0, sample.activity, sample.phase});
    start_ns += ns;
  }
  return events;
}

class RunTimeline {
 public:
  RunTimeline(const trace::Selection& selection, std::span<const std::string> libraries,
              const Sink& sink)
      : selection_(selection),
        run_(selection.run()),
        attribution_(run_.graph, run_.stacks, libraries),
        file_(sink, std::string(kRunTimelineName)) {}

  absl::Status Write() && {
    int64_t first_ns = INT64_MAX;
    for (const trace::Rank* rank : selection_.ranks()) {
      for (const trace::Event& event : rank->events) first_ns = std::min(first_ns, event.start_ns);
    }
    file_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (const trace::Rank* rank : selection_.ranks()) {
      const bool is_mean = rank->events.empty();
      // Viewers take process 0 for the kernel's.
      const int64_t process = int64_t{rank->number} + 1;
      WriteName("process_name", process, 0,
                "rank " + std::to_string(rank->number) +
                    (is_mean ? " (its mean step, in no order of time)" : ""));
      WriteEvents(process, is_mean ? MeanStepOf(*rank) : rank->events, is_mean ? 0 : first_ns);
    }
    file_ << "\n]}\n";
    return file_.Close();
  }

 private:
  void Separate() { file_ << (std::exchange(is_first_, false) ? "\n" : ",\n"); }

  void WriteName(std::string_view kind, int64_t process, size_t thread, const std::string& name) {
    Separate();
    file_ << R"({"ph":"M","name":")" << kind << R"(","pid":)" << process << R"(,"tid":)" << thread
          << R"(,"args":{"name":)" << JsonString(name) << "}}";
  }

  void WriteEvents(int64_t process, std::vector<trace::Event> events, int64_t first_ns) {
    std::ranges::stable_sort(
        events, {}, [](const trace::Event& at) { return std::pair(at.start_ns, -at.duration_ns); });
    std::map<std::pair<uint32_t, trace::Activity>, Lanes> tracks;
    std::map<std::tuple<uint32_t, trace::Activity, size_t>, size_t> threads;
    for (const trace::Event& event : events) {
      if (!file_.ok()) return;
      if (!selection_.IsInModel(event.kernel)) continue;
      int64_t start_ns = event.start_ns;
      const int64_t end_ns = start_ns + event.duration_ns;
      const size_t lane = tracks.try_emplace({event.device, event.activity}, false)
                              .first->second.Place(start_ns, end_ns);
      const auto [thread, is_new] =
          threads.try_emplace({event.device, event.activity, lane}, threads.size() + 1);
      if (is_new)
        WriteName("thread_name", process, thread->second,
                  std::string(kTrackNames[static_cast<size_t>(event.activity)]));
      Separate();
      file_ << R"({"ph":"X","pid":)" << process << R"(,"tid":)" << thread->second << R"(,"ts":)"
            << Micros{start_ns - first_ns} << R"(,"dur":)" << Micros{end_ns - start_ns}
            << LabelsOf(event);
    }
  }

  // The rest of an event's object.
  const std::string& LabelsOf(const trace::Event& event) {
    const auto [found, is_new] =
        labels_.try_emplace({event.kernel, event.stack, event.activity, event.phase});
    if (!is_new) return found->second;
    const trace::Cost cost = {event.kernel, event.stack, event.phase, {}, {1, 1 << 20}};
    const trace::Share share = std::ranges::max(attribution_.Split(cost), {}, &trace::Share::ns);
    std::string_view name = event.kernel == trace::kNoNode
                                ? NameOf(CauseOf(run_.stacks, event.stack))
                                : run_.graph.node(event.kernel).text;
    if (name.empty()) name = "(idle)";
    std::string arguments;
    const auto add = [&](std::string_view key, std::string_view text) {
      if (!text.empty())
        arguments += (arguments.empty() ? "" : ",") + JsonString(key) + ":" + JsonString(text);
    };
    if (share.line != trace::kNoNode) {
      const trace::Node line = run_.graph.node(share.line);
      add("line", std::string(line.file) + ":" + std::to_string(line.line));
      add("code", line.text);
    } else if (const trace::FrameId id = attribution_.CallerOf(cost).function;
               id != trace::kNoFrame) {
      const trace::Frame& frame = run_.stacks.frame(id);
      const std::string file(frame.file);
      if (frame.kind == trace::FrameKind::kLine)
        add("line", file + ":" + std::to_string(frame.line));
      add("function",
          frame.kind == trace::FrameKind::kLine
              ? std::string(frame.name)
              : file + "(" + std::to_string(frame.line) + "): " + std::string(frame.name));
    }
    add("module", share.module);
    if (share.op != trace::kNoNode) add("operator", run_.graph.node(share.op).text);
    add("phase", NameOf(event.phase));
    return found->second = R"(,"cat":)" +
                           JsonString(kTrackNames[static_cast<size_t>(event.activity)]) +
                           R"(,"name":)" + JsonString(name) + R"(,"args":{)" + arguments + "}}";
  }

  const trace::Selection& selection_;
  const trace::Run& run_;
  trace::Attribution attribution_;
  TextFile file_;
  bool is_first_ = true;
  absl::flat_hash_map<std::tuple<trace::NodeId, trace::StackId, trace::Activity, trace::Phase>,
                      std::string>
      labels_;
};

}  // namespace

absl::Status WriteRunTimeline(const trace::Selection& selection,
                              std::span<const std::string> libraries, const Sink& sink) {
  return RunTimeline(selection, libraries, sink).Write();
}

}  // namespace opblame::exporting
