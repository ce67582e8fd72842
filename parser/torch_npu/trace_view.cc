#include "parser/torch_npu/trace_view.h"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include <absl/hash/hash.h>

#include "parser/io/text.h"
#include "parser/io/window.h"
#include "parser/json/list_reader.h"
#include "parser/json/trace_event.h"
#include "parser/msprof/listed_capture.h"

namespace opblame::parser::torch_npu {
namespace {

using json::Cursor;
using msprof::LaunchKind;

// As the file has it.
struct RawEvent : json::TraceEvent {
  std::string_view sequence, forward_thread, correlation, task_type, model, labels;
  std::string_view count, data_type, level;
  Operator op;
};

json::TraceEventReader ReaderOf(RawEvent& raw) {
  return {raw,
          {{"Sequence number", &raw.sequence},
           {"Fwd thread id", &raw.forward_thread},
           {"Input Dims", &raw.op.input_dims},
           {"Input type", &raw.op.input_types},
           {"Call stack", &raw.op.call_stack},
           {"correlation_id", &raw.correlation},
           {"Task Type", &raw.task_type},
           {"Model Id", &raw.model},
           {"labels", &raw.labels},
           {"count", &raw.count},
           {"data_type", &raw.data_type},
           {"level", &raw.level}}};
}

int64_t IntegerIn(std::string_view text, int64_t otherwise = 0) {
  return text.empty() ? otherwise : json::Scaled(text, 0).value_or(otherwise);
}

// Nothing for events, waits, the parts of collectives, and the host's calls.
std::optional<LaunchKind> KindOfTask(const RawEvent& raw) {
  const std::string_view name = raw.op.name;
  const std::string_view type = raw.task_type;
  if (name.starts_with("hcom_"))
    return type.empty() && raw.level.empty() ? std::optional(LaunchKind::kCommunication)
                                             : std::nullopt;
  if (type.empty()) return std::nullopt;
  if (name.starts_with("MEM")) return LaunchKind::kOther;
  const bool is_on_core = type.starts_with("AI") || type.starts_with("MIX_") ||
                          type.starts_with("KERNEL") || type.starts_with("DSA") ||
                          type.starts_with("DVPP") || name.starts_with("aclnn");
  return is_on_core ? std::optional(LaunchKind::kCompute) : std::nullopt;
}

class TraceViewReader {
 public:
  explicit TraceViewReader(Host& host) : host_(host) {}

  absl::StatusOr<Profile> Read(const File& file) && {
    msprof::Capture& capture = listed_.capture();
    capture.name = file.name();
    RawEvent raw;
    json::TraceEventReader events = ReaderOf(raw);
    const json::ListReader reader = {"traceEvents", [&](Cursor& json, Place place) {
                                       events.Read(json);
                                       if (json.ok()) Add(raw, place);
                                     }};
    if (absl::Status status = json::ReadList(file, reader, capture.problems); !status.ok())
      return status;
    for (; !tasks_.empty(); tasks_.pop_front()) List(tasks_.front());
    profile_.capture = std::move(listed_).Finish();
    profile_.Close();
    return std::move(profile_);
  }

 private:
  // A flow names its ends by these.
  struct Position {
    uint32_t process = 0;
    Point point;

    auto key() const { return std::tuple(process, point.thread, point.ns); }
  };

  struct Task {
    Position position;
    int64_t duration_ns;
    int64_t message_bytes;
    msprof::NameId name;
    uint32_t model_id;
    LaunchKind kind;
  };

  void Add(RawEvent& raw, Place place) {
    const auto process = static_cast<uint32_t>(IntegerIn(raw.process));
    if (raw.phase == "M" && raw.labels.starts_with("NPU "))
      devices_[process] = ParseNumber<uint16_t>(raw.labels.substr(4)).value_or(0);
    const bool is_flow = (raw.phase == "s" || raw.phase == "f") &&
                         (raw.category == "async_npu" || raw.category == "HostToDevice");
    if (raw.phase != "X" && !is_flow) return;
    const int64_t start_ns = json::Scaled(raw.start, 3).value_or(-1);
    raw.op.name = raw.name;
    Call& call = raw.op.call = {static_cast<uint32_t>(IntegerIn(raw.thread)), start_ns, start_ns};
    if (!is_flow && call.is_valid()) call.end_ns += json::Scaled(raw.duration, 3).value_or(-1);
    if (!call.is_valid())
      return listed_.capture().problems.Add("bad_event", place,
                                            "an event lacks a usable ts or dur");
    const Position position = {process, {call.thread, start_ns}};
    if (is_flow) return AddFlow(raw, position);
    raw.category.empty() ? AddOfCann(raw, position) : AddOfPyTorch(raw, position);
  }

  void AddOfPyTorch(RawEvent& raw, const Position& position) {
    if (raw.category == "python_function") {
      if (const uint32_t frame = host_.FrameNamed(raw.op.name); frame != Host::kUnwanted)
        host_.AddFrame(frame, raw.op.call);
    } else if (raw.category == "cpu_op") {
      listed_.capture().process_id = position.process;
      raw.op.sequence = IntegerIn(raw.sequence, -1);
      raw.op.is_backward = IntegerIn(raw.forward_thread) > 0;
      host_.AddOperator(raw.op);
    } else if (raw.category == "enqueue") {
      profile_.queue.AddEnqueue(IntegerIn(raw.correlation), position.point);
    } else if (raw.category == "dequeue") {
      profile_.queue.AddDequeue(IntegerIn(raw.correlation), raw.op.call);
    }
  }

  void AddOfCann(const RawEvent& raw, const Position& position) {
    if (raw.op.name.starts_with("AscendCL@aclrtSynchronize")) return host_.AddSync(raw.op.call);
    const std::optional<LaunchKind> kind = KindOfTask(raw);
    if (!kind) return;
    // The vendor names a task by its type if it lost the launch.
    const bool is_nameless = *kind == LaunchKind::kCompute && raw.op.name == raw.task_type;
    tasks_.push_back(
        {position, raw.op.call.end_ns - raw.op.call.start_ns,
         MessageBytes(raw.data_type, IntegerIn(raw.count)),
         is_nameless ? 0
                     : listed_.capture().names.Intern(ToValidUtf8(Cursor::Unescape(raw.op.name))),
         static_cast<uint32_t>(IntegerIn(raw.model, msprof::kNone)), *kind});
  }

  // torch_npu's own flows come last in the file. CANN's, which start behind the queue, are
  // what a file that was cut off still has.
  void AddFlow(const RawEvent& raw, const Position& position) {
    const auto [other, is_first] = half_flows_.try_emplace(absl::HashOf(raw.category, raw.id),
                                                           std::pair(raw.phase == "s", position));
    const auto [other_is_start, other_position] = other->second;
    if (is_first) return;
    if (other_is_start == (raw.phase == "s")) {
      other->second.second = position;
      return;
    }
    half_flows_.erase(other);
    const Point source = (other_is_start ? other_position : position).point;
    const auto [launch, is_new] =
        launches_.try_emplace((other_is_start ? position : other_position).key(), source);
    if (!is_new && raw.category == "async_npu") launch->second = source;
  }

  void List(const Task& task) {
    msprof::Names& names = listed_.capture().names;
    const int64_t start_ns = task.position.point.ns;
    listed_.Add({task.kind, names[task.name], "", listed_.ModelOf(task.model_id),
                 devices_[task.position.process], start_ns, task.duration_ns});
    const auto launch = launches_.find(task.position.key());
    profile_.links.push_back(
        {task.kind == LaunchKind::kCommunication
             ? names.Intern(msprof::KindOfCollective(names[task.name]))
             : task.name,
         start_ns, launch == launches_.end() ? std::nullopt : std::optional(launch->second),
         task.message_bytes});
  }

  Host& host_;
  Profile profile_;
  msprof::ListedCapture listed_;
  std::deque<Task> tasks_;                      // Until their devices are known.
  absl::flat_hash_map<uint32_t, int> devices_;  // By process.
  absl::flat_hash_map<size_t, std::pair<bool, Position>> half_flows_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, int64_t>, Point> launches_;
};

}  // namespace

bool IsTraceView(const File& file) {
  const std::string head = HeadOf(file);
  const auto has = [&](std::string_view mark) { return head.find(mark) != std::string::npos; };
  if (Cursor(head).Peek() != '[' || has(R"("External id")")) return false;
  return has(R"("Fwd thread id")") ||
         (file.name().find("trace_view", file.name().rfind('/') + 1) != std::string::npos &&
          has(R"("ph")"));
}

absl::StatusOr<Profile> ReadTraceView(const File& file, Host& host) {
  return TraceViewReader(host).Read(file);
}

}  // namespace opblame::parser::torch_npu
