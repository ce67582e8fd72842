#include "service/ingest/pytorch/processes.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "parser/nsight/export.h"
#include "service/status_macros.h"

namespace opblame::ingest::pytorch {
namespace {

using parser::kineto::Category;
using parser::kineto::Event;

constexpr std::string_view kDigits = "0123456789";

// Tools that merge traces put a label before each pid, as in "[TP01] 4242".
std::string_view LabelIn(std::string_view pid) {
  const std::string_view label = pid.substr(0, pid.find_last_not_of(kDigits) + 1);
  return label.find_first_of(kDigits) == std::string_view::npos ? "" : label;
}

// The label's number, if it has just one.
std::optional<int32_t> RankIn(std::string_view label) {
  const size_t first = label.find_first_of(kDigits);
  if (first == std::string_view::npos) return std::nullopt;
  return parser::ParseNumber<int32_t>(label.substr(first, label.find_last_of(kDigits) + 1 - first));
}

// The events of one pid, which is a process or a device.
struct Track {
  Process process;
  bool is_host = false;  // Stray frames do not make it one.
  absl::flat_hash_map<std::string, uint32_t> threads;
  absl::flat_hash_map<uint64_t, trace::HostTimeline::Point> half_links;
};

// How much of the device's work the host launched.
size_t LaunchedCount(const Process& host, const Process& device, const Vocabulary& vocabulary) {
  constexpr size_t kSampleSize = 4096;
  absl::flat_hash_map<uint32_t, int64_t> starts;
  for (size_t i = 0; i < std::min(device.executions.size(), kSampleSize); ++i)
    starts[device.executions[i].correlation] = device.executions[i].work.start_ns;
  return std::ranges::count_if(host.host.spans(), [&](const trace::Span& span) {
    if (!vocabulary.types()[span.type].is_launch) return false;
    const auto found = starts.find(span.id);
    return found != starts.end() && span.start_ns <= found->second;
  });
}

class Collector {
 public:
  explicit Collector(Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  void Add(const Event& event) {
    Track& track = TrackOf(event);
    switch (event.category) {
      case Category::kKernel:
      case Category::kCopy:
        return AddWork(event, track.process);
      case Category::kOtherDevice:
        has_other_device_work_ = true;
        return;
      case Category::kLinkFromForward:
      case Category::kLinkToBackward:
        return AddLink(event, track);
      default:
        return AddSpan(event, track);
    }
  }

  std::deque<Process> Finish(const parser::kineto::Header& header) && {
    std::map<std::pair<std::optional<int32_t>, std::string_view>, std::vector<Track*>> groups;
    for (auto& [key, track] : tracks_) {
      track.process.id = std::get<2>(key);
      if (track.is_host || !track.process.executions.empty())
        groups[{std::get<0>(key), LabelIn(std::get<2>(key))}].push_back(&track);
    }
    std::deque<Process> processes;
    for (const auto& [key, tracks] : groups) {
      const std::vector<Process*> hosts = GiveDevicesToHosts(tracks);
      for (Process* host : hosts) {
        Process& process = processes.emplace_back(std::move(*host));
        process.header = header;
        // A GPU's work comes last in the file.
        process.has_other_device_work =
            has_other_device_work_ || (header.is_cut_short && header.has_gpu);
        if (groups.size() > 1 || hosts.size() > 1)
          process.header.rank = key.first ? key.first : RankIn(key.second);
      }
    }
    // They are not the job's numbers if they repeat.
    std::set<std::optional<int32_t>> ranks;
    for (const Process& process : processes) ranks.insert(process.header.rank);
    for (Process& process : processes) {
      if (ranks.size() < processes.size()) process.header.rank.reset();
    }
    return processes;
  }

 private:
  // The rank, and the pid after its length, so that numbers are in order.
  using TrackKey = std::tuple<std::optional<int32_t>, size_t, std::string>;

  Track& TrackOf(const Event& event) {
    if (track_ == nullptr || event.process != std::get<2>(track_key_) ||
        event.rank != std::get<0>(track_key_)) {
      track_key_ = {event.rank, event.process.size(), std::string(event.process)};
      track_ = &tracks_[track_key_];
      thread_.reset();
    }
    return *track_;
  }

  uint32_t ThreadOf(const Event& event, Track& track) {
    if (!thread_ || event.thread != thread_name_) {
      thread_name_ = event.thread;
      thread_ = track.threads.try_emplace(thread_name_, track.threads.size()).first->second;
    }
    return *thread_;
  }

  void AddWork(const Event& event, Process& device) {
    const NameId name = vocabulary_.NameOf(event.name);
    trace::Activity activity = trace::Activity::kCompute;
    if (event.is_collective || vocabulary_.is_collective_kernel(name))
      activity = trace::Activity::kCommunication;
    if (event.category == Category::kCopy) activity = trace::Activity::kCopy;
    device.executions.push_back({.work = {.start_ns = event.start_ns,
                                          .duration_ns = event.duration_ns,
                                          .launch_ns = event.start_ns,
                                          .activity = activity,
                                          .launch = trace::Launch::kNotRecorded},
                                 .name = name,
                                 .correlation = event.correlation,
                                 .external_id = event.external_id});
    if (event.message_bytes > 0)
      device.executions.back().arithmetic = {0, event.message_bytes, trace::Math::kOther};
  }

  void AddLink(const Event& event, Track& track) {
    const trace::HostTimeline::Point point = {ThreadOf(event, track), event.start_ns};
    const auto [other, is_first] = track.half_links.try_emplace(event.link, point);
    if (is_first) return;
    const bool is_forward = event.category == Category::kLinkFromForward;
    track.process.host.AddLink(
        {is_forward ? point : other->second, is_forward ? other->second : point});
    track.half_links.erase(other);
  }

  void AddSpan(const Event& event, Track& track) {
    Process& process = track.process;
    const bool is_python = event.category == Category::kPython || event.category == Category::kLine;
    process.has_frames |= is_python;
    process.has_lines |= event.category == Category::kLine;
    track.is_host |= !is_python;
    const uint32_t type = vocabulary_.TypeOf(event);
    if (type == trace::kNoSpanType) return;
    const int64_t end_ns = event.start_ns + event.duration_ns;
    if (end_ns > 0)
      process.host_time = {std::min(process.host_time.start_ns, event.start_ns),
                           std::max(process.host_time.end_ns, end_ns)};
    uint32_t id = event.category == Category::kRuntime ? event.correlation : event.external_id;
    if (is_python) id = ++frame_count_;
    if (event.category == Category::kOperator && id != 0) {
      process.first_operator_id = std::min(process.first_operator_id, id);
      process.last_operator_id = std::max(process.last_operator_id, id);
    }
    if (!event.call_stack.empty()) {
      process.has_frames = true;
      if (const uint32_t caller = vocabulary_.TypeOfCaller(event.call_stack);
          caller != trace::kNoSpanType)
        process.host.Add({event.start_ns, end_ns, caller, ThreadOf(event, track)});
    }
    process.host.Add({event.start_ns, end_ns, type, ThreadOf(event, track), id,
                      static_cast<uint32_t>(event.sequence ? *event.sequence % INT32_MAX + 1 : 0),
                      event.is_backward});
  }

  // Returns the hosts. Correlations collide between them, so a device goes to the one that launched
  // most of its work, and of equal ones to the first that has none.
  std::vector<Process*> GiveDevicesToHosts(const std::vector<Track*>& tracks) const {
    constexpr size_t kMaxHostsCompared = 64;
    std::vector<Process*> hosts;
    std::vector<Process*> devices;
    for (Track* track : tracks) (track->is_host ? hosts : devices).push_back(&track->process);
    if (hosts.empty()) {
      hosts = {devices.front()};
      devices.erase(devices.begin());
    }
    for (uint32_t i = 0; i < devices.size(); ++i) {
      Process& device = *devices[i];
      Process* owner = hosts[i * hosts.size() / devices.size()];
      if (hosts.size() > 1 && std::max(hosts.size(), devices.size()) <= kMaxHostsCompared) {
        owner = *std::ranges::max_element(hosts, {}, [&](const Process* host) {
          return std::pair(LaunchedCount(*host, device, vocabulary_), host->executions.empty());
        });
      }
      ++owner->device_count;
      if (owner->executions.empty())
        owner->device =
            parser::ParseNumber<int32_t>(device.id.substr(LabelIn(device.id).size())).value_or(0);
      for (; !device.executions.empty(); device.executions.pop_front())
        owner->executions.emplace_back(device.executions.front()).work.device = i + 1;
    }
    return hosts;
  }

  Vocabulary& vocabulary_;
  std::map<TrackKey, Track> tracks_;
  bool has_other_device_work_ = false;
  uint32_t frame_count_ = 0;
  // Those of the last event, which are mostly those of the next.
  TrackKey track_key_;
  Track* track_ = nullptr;
  std::string thread_name_;
  std::optional<uint32_t> thread_;
};

// It has no ranks, and containers give the processes of each machine the same ids.
absl::StatusOr<std::deque<Process>> ReadNsight(const parser::File& file, Collector collector,
                                               parser::Problems& problems) {
  ASSIGN_OR_RETURN(const parser::nsight::Export session,
                   parser::nsight::ReadExport(
                       file, [&](const Event& event) { collector.Add(event); }, problems));
  std::deque<Process> processes = std::move(collector).Finish(session.header);
  for (Process& process : processes) {
    const parser::nsight::Process& own = session.processes[process.header.rank.value_or(0)];
    process.header.rank.reset();
    process.id = fmt::format("{} of {}", own.id, session.header.base_ns);
    process.knows_phases = own.knows_phases;
    process.has_whole_graphs = session.has_whole_graphs;
  }
  if (processes.empty()) processes.push_back({.has_other_device_work = true});
  for (Process& process : processes) process.is_from_nsight = true;
  return processes;
}

}  // namespace

void SortByStart(std::deque<Execution>& executions) {
  if (std::ranges::is_sorted(executions, {}, [](const auto& at) { return at.work.start_ns; }))
    return;
  // Executions are large, so their places are sorted, and then each is moved once.
  std::vector<std::pair<int64_t, size_t>> order;
  order.reserve(executions.size());
  for (const Execution& execution : executions)
    order.emplace_back(execution.work.start_ns, order.size());
  std::ranges::stable_sort(order, {}, &std::pair<int64_t, size_t>::first);
  for (size_t first = 0; first < order.size(); ++first) {
    if (order[first].second == first) continue;
    const Execution displaced = executions[first];
    size_t to = first;
    for (size_t from; (from = std::exchange(order[to].second, to)) != first; to = from)
      executions[to] = executions[from];
    executions[to] = displaced;
  }
}

absl::StatusOr<std::deque<Process>> ReadProcesses(const parser::File& file, Vocabulary& vocabulary,
                                                  parser::Problems& problems, size_t thread_count) {
  Collector collector(vocabulary);
  if (parser::nsight::IsExport(file)) return ReadNsight(file, std::move(collector), problems);
  ASSIGN_OR_RETURN(
      const parser::kineto::Header header,
      parser::kineto::ReadTrace(
          file, [&](const Event& event) { collector.Add(event); }, problems, thread_count));
  std::deque<Process> processes = std::move(collector).Finish(header);
  if (processes.empty()) processes.push_back({header});
  return processes;
}

}  // namespace opblame::ingest::pytorch
