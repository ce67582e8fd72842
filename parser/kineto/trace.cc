#include "parser/kineto/trace.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "parser/io/window.h"
#include "parser/json/list_reader.h"
#include "parser/json/trace_event.h"
#include "parser/kineto/inputs.h"
#include "parser/kineto/names.h"

namespace opblame::parser::kineto {
namespace {

using json::Cursor;

// Most of an event is never decoded.
struct RawEvent : json::TraceEvent {
  std::string_view correlation, external_id, sequence, forward_thread, rank, kernel, call_stack;
  std::string_view input_dims, input_types, input_values;
  std::string_view collective, elements_in, elements_out, element_type;
};

json::TraceEventReader ReaderOf(RawEvent& raw) {
  return {raw,
          {{"External id", &raw.external_id},
           {"external id", &raw.external_id},
           {"correlation", &raw.correlation},
           {"Sequence number", &raw.sequence},
           {"Fwd thread id", &raw.forward_thread},
           {"rank", &raw.rank},
           {"kernel", &raw.kernel},
           {"Call stack", &raw.call_stack},
           {"Input Dims", &raw.input_dims},
           {"Input dims", &raw.input_dims},
           {"Input type", &raw.input_types},
           {"Concrete Inputs", &raw.input_values},
           {"Collective name", &raw.collective},
           {"In msg nelems", &raw.elements_in},
           {"Out msg nelems", &raw.elements_out},
           {"dtype", &raw.element_type}}};
}

// The capitalised names are PyTorch 1.9's. Spans that are no work, such as a device's copy of an
// annotation, are left out, since they would count time twice.
std::optional<Category> CategoryOf(const RawEvent& raw) {
  const std::string_view name = raw.category;
  if (name == "fwdbwd" && (raw.phase == "s" || raw.phase == "f"))
    return raw.phase == "s" ? Category::kLinkFromForward : Category::kLinkToBackward;
  if (raw.phase != "X") return std::nullopt;
  if (name == "python_function")
    return IsBuiltin(raw.name) ? std::nullopt : std::optional(Category::kPython);
  if (name == "python_line") return Category::kLine;
  if (name == "cpu_op" || name == "Operator") return Category::kOperator;
  if (name == "kernel" || name == "Kernel") return Category::kKernel;
  if (name.ends_with("_runtime") || name.ends_with("_driver") || name == "Runtime")
    return Category::kRuntime;
  if (name == "gpu_memcpy" || name == "gpu_memset" || name == "Memcpy" || name == "Memset")
    return Category::kCopy;
  if (name == "user_annotation") return Category::kAnnotation;
  if (name == "cuda_profiler_range" || name == "mtia_ccp_events") return Category::kOtherDevice;
  return std::nullopt;
}

// 0 for any other text.
int64_t NaturalIn(std::string_view text) {
  return std::max<int64_t>(json::ScaledOr(text, 0, 0), 0);
}

std::optional<int32_t> RankIn(std::string_view text) {
  const int64_t rank = json::ScaledOr(text, 0, -1);
  return rank >= 0 && rank <= INT32_MAX ? std::optional<int32_t>(rank) : std::nullopt;
}

// A trace that has been through a data frame may have "10.0" for 10.
std::string_view WholeId(std::string_view id) {
  return id.ends_with(".0") ? id.substr(0, id.size() - 2) : id;
}

// Adds the event, if it is of use.
[[gnu::flatten]] void Decode(const RawEvent& raw, Place place, std::vector<Event>& events,
                             Problems& problems) {
  std::optional<Category> category = CategoryOf(raw);
  if (!category) return;
  constexpr int64_t kUnusable = INT64_MIN;
  const int64_t start_ns = json::ScaledOr(raw.start, 3, kUnusable);
  const int64_t duration_ns = raw.phase == "X" ? json::ScaledOr(raw.duration, 3, kUnusable) : 0;
  // So that the difference of any two times fits.
  constexpr int64_t kLatestNs = (int64_t{1} << 62) - 1;
  if (start_ns == kUnusable || duration_ns < 0 || start_ns + duration_ns > kLatestNs ||
      (raw.name.empty() && raw.phase == "X"))
    return problems.Add("bad_event", place, "an event lacks a name, or a usable ts or dur");
  const int64_t sequence = json::ScaledOr(raw.sequence, 0, -1);
  const bool is_old_operator = raw.category == "Operator";
  // 1.9 files annotations as operators.
  if (is_old_operator && sequence < 0 && raw.name.find("::") == std::string_view::npos &&
      raw.name.find("Backward") == std::string_view::npos)
    category = Category::kAnnotation;
  // Filled in place, since copying one that was just written stalls the processor.
  Event& event = events.emplace_back();
  event.category = *category;
  event.name = raw.name;
  event.process = WholeId(raw.process);
  event.thread = WholeId(raw.thread);
  event.start_ns = start_ns;
  event.duration_ns = duration_ns;
  event.correlation = NaturalIn(raw.correlation);
  event.external_id = NaturalIn(raw.external_id);
  event.link = NaturalIn(raw.id);
  if (sequence >= 0) event.sequence = sequence;
  event.is_backward = NaturalIn(raw.forward_thread) > 0;
  if (!raw.rank.empty()) event.rank = RankIn(raw.rank);
  event.kernel = raw.kernel;
  event.input_dims = raw.input_dims;
  event.input_types = raw.input_types;
  event.input_values = raw.input_values;
  if (is_old_operator) event.call_stack = raw.call_stack;
  if (raw.collective.data() == nullptr) return;
  const int64_t elements = std::max(NaturalIn(raw.elements_in), NaturalIn(raw.elements_out));
  event.is_collective = true;
  event.message_bytes = std::min(elements, int64_t{1} << 50) * ElementBytesOf(raw.element_type);
}

class EventLane final : public json::ListReader::Lane {
 public:
  explicit EventLane(const std::function<void(const Event&)>& visit) : visit_(visit) {}

  void Read(Cursor& json, Place place, Problems& problems) override {
    reader_.Read(json);
    if (json.ok()) Decode(raw_, place, events_, problems);
  }

  void Flush() override {
    for (const Event& event : events_) visit_(event);
    events_.clear();
  }

 private:
  const std::function<void(const Event&)>& visit_;
  RawEvent raw_;
  json::TraceEventReader reader_ = ReaderOf(raw_);
  std::vector<Event> events_;
};

void ReadHeaderMember(std::string_view key, Cursor& json, Header& header) {
  if (key == "host_name") header.host = Cursor::Unescape(json.Loose());
  if (key == "trace_id") header.id = json.Loose();
  if (key == "baseTimeNanoseconds") header.base_ns = NaturalIn(json.Loose());
  if (key == "distributedInfo") {
    json.ForEachLooseMember([&](std::string_view name) {
      if (name == "rank") header.rank = RankIn(json.Loose());
      if (name == "world_size") header.world_size = RankIn(json.Loose());
    });
  }
  if (key != "deviceProperties") return;
  json.ForEachElement([&] {
    header.has_gpu = true;
    json.ForEachLooseMember([&](std::string_view name) {
      if (name == "name" && header.chip.empty()) header.chip = json.String();
    });
  });
}

uint64_t CutCount(const Problems& problems) {
  const auto found = std::ranges::find(problems.list(), "cut_off", &Problem::kind);
  return found == problems.list().end() ? 0 : found->count;
}

}  // namespace

bool IsTrace(const File& file) {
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

absl::StatusOr<Header> ReadTrace(const File& file, const std::function<void(const Event&)>& visit,
                                 Problems& problems, size_t thread_count) {
  Header header;
  EventLane alone(visit);
  bool lists_devices = false;
  const uint64_t earlier_cut_count = CutCount(problems);
  const json::ListReader reader = {.key = "traceEvents",
                                   .on_element =
                                       [&](Cursor& json, Place place) {
                                         alone.Read(json, place, problems);
                                         alone.Flush();
                                       },
                                   .on_member =
                                       [&](std::string_view key, Cursor& json) {
                                         lists_devices |= key == "deviceProperties";
                                         ReadHeaderMember(key, json, header);
                                       },
                                   .may_stay_open = true,
                                   .lane_count = thread_count,
                                   .new_lane = [&] { return std::make_unique<EventLane>(visit); }};
  if (absl::Status status = json::ReadList(file, reader, problems); !status.ok()) return status;
  header.is_cut_short =
      CutCount(problems) > earlier_cut_count && (header.has_gpu || !lists_devices);
  return header;
}

}  // namespace opblame::parser::kineto
