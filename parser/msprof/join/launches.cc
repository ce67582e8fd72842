#include "parser/msprof/join/launches.h"

#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "parser/msprof/decode/host_records.h"
#include "parser/msprof/join/columns.h"
#include "parser/msprof/join/node_operators.h"

namespace opblame::parser::msprof {
namespace {

// What the name of a runtime task type says about it.
struct RuntimeType {
  RuntimeType(NameId id, std::string_view text)
      : name(id),
        is_flip(text == "FLIP_TASK"),
        is_maintenance(text == "MAINTENANCE"),
        is_kernel(text.starts_with("KERNEL")),
        is_on_cpu(text == "KERNEL_AICPU"),
        is_mixed(text.starts_with("KERNEL_MIX_")),
        can_compute(is_kernel || text == "FFTS_PLUS" || text == "STARS_COMMON"),
        can_have_subtasks((is_kernel && !is_on_cpu) || text == "FFTS_PLUS") {}

  NameId name;
  bool is_flip, is_maintenance, is_kernel, is_on_cpu, is_mixed, can_compute, can_have_subtasks;
};

class LaunchCollector {
 public:
  LaunchCollector(const HostContext& host, Spans& spans, ModelIndex& models)
      : host_(host),
        capture_(host.capture),
        spans_(spans),
        models_(models),
        operators_(host, spans),
        step_info_(capture_.names.Intern("step_info")) {}

  absl::StatusOr<std::vector<Flip>> Run() && {
    absl::Status status = operators_.Read();
    FamilyReader<TaskTrack> reader(host_.folder, capture_.problems);
    ReserveColumn(capture_.launches, reader.capacity());
    status.Update(reader.ForEach([&](const TaskTrack& track) { Add(track); }));
    if (!status.ok()) return status;
    return std::move(flips_);
  }

 private:
  void Add(const TaskTrack& track) {
    const RuntimeType type = TypeOf(track.runtime_type);
    if (track.is_for_dpu || type.is_maintenance) return;
    const int64_t time_ns = host_.clock.TimeOf(track.tick);
    if (type.is_flip) {
      flips_.push_back({time_ns, track.device, track.stream, track.flip_number, track.task});
      return;
    }
    const ModelCall call = models_.Find(track.thread, track.tick);
    Launch launch = {{.time_ns = time_ns, .stream = track.stream, .id = track.task}};
    launch.device = track.device;
    launch.model = call.model;
    launch.is_part_of_load = call.is_load;
    launch.runtime_type = type.name;
    if (type.is_kernel) launch.binary_name = host_.dictionaries.Resolve(track.binary_name);

    const uint32_t node = spans_.nodes.Find(track.thread, track.tick);
    const uint32_t communication = spans_.communication.Find(track.thread, track.tick);
    if (communication != kNone) {
      launch.kind = LaunchKind::kCommunication;
      AddWithSubtasks(launch, operators_.ContextsOfCommunication(communication));
    } else if (type.can_compute && node != kNone && IsComputeCall(node)) {
      AddFromNode(launch, type, node);
    } else if (type.is_kernel && launch.binary_name != 0) {
      // Launched past the graph engine, so the binary's name is all that there is.
      constexpr uint16_t kOnlyContext[] = {0};
      Describe(launch, {.name = launch.binary_name, .type = launch.binary_name}, type);
      AddWithSubtasks(launch, std::span(kOnlyContext).first(type.is_mixed ? 1 : 0));
    } else {
      capture_.launches.push_back(launch);
    }
  }

  bool IsComputeCall(uint32_t node) {
    if (spans_.nodes[node].type == step_info_) return false;
    const NodeOperator* op = operators_.First(node);
    return !capture_.names[op != nullptr ? op->name : ItemName(node)].starts_with("Lccl");
  }

  void AddFromNode(Launch launch, const RuntimeType& type, uint32_t node) {
    const NodeOperator* first = operators_.First(node);
    if (first == nullptr) {  // Profiling level 0 records no more than the name.
      Describe(launch, {.name = ItemName(node)}, type);
      capture_.launches.push_back(launch);
      return;
    }
    const size_t launch_count = capture_.launches.size();
    for (const NodeOperator* op = first; op != nullptr && type.can_have_subtasks;
         op = operators_.Next(*op)) {
      if (op->contexts == kNone) continue;
      Describe(launch, *op, type);
      AddSubtasks(launch, operators_.ContextsOf(*op));
    }
    if (capture_.launches.size() == launch_count) {
      Describe(launch, *first, type);
      operators_.Advance(node);
    } else {
      launch.kind = LaunchKind::kParent;
      if (operators_.Next(*first) != nullptr) launch.kernel = kNone;
    }
    capture_.launches.push_back(launch);
  }

  void AddSubtasks(Launch launch, std::span<const uint16_t> contexts) {
    for (const uint16_t context : contexts) {
      launch.context = context;
      capture_.launches.push_back(launch);
    }
  }

  void AddWithSubtasks(Launch launch, std::span<const uint16_t> contexts) {
    AddSubtasks(launch, contexts);
    if (!contexts.empty()) launch.kind = LaunchKind::kParent;
    capture_.launches.push_back(launch);
  }

  void Describe(Launch& launch, const NodeOperator& op, const RuntimeType& type) {
    launch.kernel = kNone;
    if (op.task_type == kCommunicationTask && !type.is_on_cpu) {
      launch.kind = LaunchKind::kCommunication;
    } else if (op.task_type == kWriteBackTask || op.task_type == kInvalidTask) {
      launch.kind = LaunchKind::kOther;
    } else {
      const auto [entry, is_new] =
          kernel_indices_.try_emplace({op.name, op.type, launch.model}, capture_.kernels.size());
      if (is_new) capture_.kernels.push_back({op.name, op.type, launch.model});
      launch.kind = LaunchKind::kCompute;
      launch.kernel = entry->second;
    }
  }

  NameId ItemName(uint32_t node) {
    return host_.dictionaries.Resolve(Hash{spans_.nodes[node].item});
  }

  RuntimeType TypeOf(uint32_t number) {
    return types_
        .lazy_emplace(number,
                      [&](const auto& construct) {
                        const NameId name = host_.dictionaries.TypeName(kRuntimeLevel, number);
                        construct(number, RuntimeType(name, capture_.names[name]));
                      })
        ->second;
  }

  const HostContext& host_;
  Capture& capture_;
  Spans& spans_;
  ModelIndex& models_;
  NodeOperators operators_;
  const NameId step_info_;
  absl::flat_hash_map<uint32_t, RuntimeType> types_;
  absl::flat_hash_map<std::tuple<NameId, NameId, uint32_t>, uint32_t> kernel_indices_;
  std::vector<Flip> flips_;
};

}  // namespace

absl::StatusOr<std::vector<Flip>> ReadLaunches(const HostContext& host, Spans& spans,
                                               ModelIndex& models) {
  return LaunchCollector(host, spans, models).Run();
}

}  // namespace opblame::parser::msprof
