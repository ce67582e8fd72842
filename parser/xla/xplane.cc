// Field numbers are those of tsl/profiler/protobuf/xplane.proto.
#include "parser/xla/xplane.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "parser/io/text.h"
#include "parser/io/window.h"
#include "parser/xla/internal/streamed_wire.h"

namespace opblame::parser::xla {
namespace {

using internal::Field;
using internal::StreamedWire;

// The profiler's viewer derives these lines from a GPU's streams, so they repeat its time.
constexpr std::array<std::string_view, 10> kDerivedLines = {
    "Framework Name Scope",  "Framework Ops",  "Launch Stats", "Source code", "Steps",
    "TensorFlow Name Scope", "TensorFlow Ops", "XLA Modules",  "XLA Ops",     "XLA TraceMe"};

// With the longest duration, still below 2^62.
constexpr int64_t kLatestNs = (int64_t{1} << 62) - (int64_t{1} << 54);

enum class StatKind : uint8_t {
  kOther,
  kHloOp,
  kHloModule,
  kHloProto,
  kProgramId,
  kDevice,
  kLaunch,
  kProducer,
  kConsumer,
  kRun,
  kStep,
};

StatKind KindOfStat(std::string_view name) {
  constexpr std::array<std::string_view, 11> kNames = {
      "",   "hlo_op", "hlo_module", "Hlo Proto", "program_id", "device_ordinal", "correlation_id",
      "_p", "_c",     "run_id",     "step_num"};
  return static_cast<StatKind>((std::ranges::find(kNames, name) - kNames.begin()) % kNames.size());
}

// What the stats of an event, and those of its metadata, say.
struct Labels {
  std::string_view name, display_name, hlo_op, hlo_module, hlo_proto;
  std::optional<uint64_t> program_id, device, launch, producer, consumer, run, step;
};

struct Plane {
  struct Stat {
    std::string name;
    StatKind kind = StatKind::kOther;
  };

  std::string name;
  std::vector<std::string> line_names;
  absl::flat_hash_map<uint64_t, Stat> stats;
  // Encoded, because they may come before the names of their stats. Sorted by id.
  std::vector<std::pair<uint64_t, std::string>> event_metadata;
};

class Reader {
 public:
  Reader(const File& file, Problems& problems) : file_(file), problems_(problems) {}

  absl::StatusOr<Profile> Read() && {
    StreamedWire names(file_);
    names.ForEachField(StreamedWire::kWholeFile, [&](const Field& field) {
      if (field.number == 1 && field.is_bytes) ReadNames(names, field.value);
      if (field.number == 4 && field.is_bytes) profile_.environment.host = names.Load(field);
    });
    if (absl::Status status = names.Finish(problems_); !status.ok()) return status;

    StreamedWire events(file_);
    size_t index = 0;
    events.ForEachField(StreamedWire::kWholeFile, [&](const Field& field) {
      if (field.number != 1 || !field.is_bytes || index == planes_.size()) return;
      ReadPlane(events, field.value, Plane(std::move(planes_[index++])));
    });
    Problems counted_already;
    if (absl::Status status = events.Finish(counted_already); !status.ok()) return status;

    if (wire_.damaged()) problems_.Add("bad_event", {file_.name()}, "an event is damaged");
    if (profile_.ops.empty()) {
      profile_.ops = std::move(host_ops_);
      profile_.late_ps = LatePicoseconds();
    }
    JoinLaunches();
    return std::move(profile_);
  }

 private:
  using OpKey = std::tuple<std::optional<uint64_t>, uint64_t, uint64_t, std::string, std::string>;

  struct Launch {
    int64_t ns = 0;
    std::optional<uint64_t> run;  // Of a program.
  };
  using Launches = absl::flat_hash_map<uint64_t, Launch>;

  // When a CPU op's event ended, and when the marker of its completion came.
  struct Completion {
    std::optional<uint64_t> event_end_ps;
    uint64_t marker_ps = 0;
  };

  // When the host asked for each event, and the steps and programs of each device.
  void JoinLaunches() {
    const Launches& launches = profile_.backend == Backend::kCpu ? cpu_runs_ : gpu_launches_;
    std::map<std::pair<int32_t, uint64_t>, Span> runs;
    for (OpEvents& ops : profile_.ops) {
      profile_.spans.try_emplace(ops.device);
      for (Event& event : ops.events) {
        const auto found = launches.find(static_cast<uint64_t>(event.launch_ns));
        event.launch_ns = found != launches.end() ? found->second.ns : event.start_ns;
        if (found == launches.end() || !found->second.run || ops.module_name.empty()) continue;
        Span& run = runs.try_emplace({ops.device, *found->second.run},
                                     Span{ops.module_name, event.launch_ns})
                        .first->second;
        run.start_ns = std::min(run.start_ns, event.launch_ns);
        run.end_ns =
            std::max({run.end_ns, event.launch_ns, event.start_ns + event.duration_ps / 1000});
      }
    }
    for (auto& [key, run] : runs) profile_.spans[key.first].program_runs.push_back(std::move(run));
    for (auto& [device, spans] : profile_.spans) {
      if (spans.steps.empty()) spans.steps = host_steps_;
    }
  }

  void NoteHostEvent(const Labels& labels, int64_t start_ns, int64_t end_ns) {
    if (labels.step) host_steps_.push_back({"", start_ns, end_ns});
    if (labels.name.ends_with(":XLA GPU module")) {
      ++gpu_run_count_;
      gpu_run_end_ns_ = end_ns;
    }
    if (labels.launch) {
      const auto run = start_ns < gpu_run_end_ns_ ? std::optional(gpu_run_count_) : std::nullopt;
      gpu_launches_.try_emplace(*labels.launch, Launch{start_ns, run});
    }
    if (labels.run) {
      Launch& first =
          cpu_runs_.try_emplace(*labels.run, Launch{start_ns, labels.run}).first->second;
      first.ns = std::min(first.ns, start_ns);
    }
  }

  void ReadNames(StreamedWire& stream, uint64_t size) {
    Plane& plane = planes_.emplace_back();
    std::vector<std::string> own_stats;
    stream.ForEachField(size, [&](const Field& field) {
      if (field.number == 2) plane.name = stream.Load(field);
      if (field.number == 3 && field.is_bytes) {
        std::string& name = plane.line_names.emplace_back();
        stream.ForEachField(field.value, [&](const Field& part) {
          if (part.number == 2) name = stream.Load(part);
        });
      }
      if (field.number == 4) plane.event_metadata.emplace_back(MapEntry(stream.Load(field)));
      if (field.number == 6 && field.is_bytes) own_stats.emplace_back(stream.Load(field));
      if (field.number == 5) {
        const auto [id, metadata] = MapEntry(stream.Load(field));
        wire_.ForEachField(metadata, [&, id = id](const Field& part) {
          if (part.number == 2) plane.stats[id] = {std::string(part.bytes), KindOfStat(part.bytes)};
        });
      }
    });
    std::ranges::sort(plane.event_metadata);
    for (const std::string& stat : own_stats) NoteEnvironment(plane, stat);
  }

  void NoteEnvironment(const Plane& plane, std::string_view bytes) {
    uint64_t id = 0;
    int64_t ns = 0;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) id = field.value;
      if (field.number == 3 || field.number == 4)
        ns = static_cast<int64_t>(std::min<uint64_t>(field.value, kLatestNs));
    });
    const auto stat = plane.stats.find(id);
    if (stat == plane.stats.end()) return;
    if (stat->second.name == "profile_start_time") profile_.environment.start_ns = ns;
    if (stat->second.name == "profile_stop_time") profile_.environment.stop_ns = ns;
  }

  std::pair<uint64_t, std::string_view> MapEntry(std::string_view bytes) {
    std::pair<uint64_t, std::string_view> entry;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) entry.first = field.value;
      if (field.number == 2) entry.second = field.bytes;
    });
    return entry;
  }

  void AddStat(const Plane& plane, std::string_view bytes, Labels& labels) {
    uint64_t id = 0;
    Field value;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) id = field.value;
      if (field.number != 1) value = field;
    });
    const auto stat = plane.stats.find(id);
    if (stat == plane.stats.end() || stat->second.kind == StatKind::kOther) return;
    if (value.number == 7) {  // A reference, to a string that is kept as a stat's name.
      const auto target = plane.stats.find(value.value);
      value.bytes = target != plane.stats.end() ? std::string_view(target->second.name) : "";
    }
    const auto number = value.number >= 5 ? ParseNumber<uint64_t>(value.bytes) : value.value;
    switch (stat->second.kind) {
      case StatKind::kHloOp:
        labels.hlo_op = value.bytes;
        break;
      case StatKind::kHloModule:
        labels.hlo_module = value.bytes;
        break;
      case StatKind::kHloProto:
        labels.hlo_proto = value.bytes;
        break;
      case StatKind::kProgramId:
        labels.program_id = number;
        break;
      case StatKind::kDevice:
        labels.device = number;
        break;
      case StatKind::kLaunch:
        labels.launch = number;
        break;
      case StatKind::kProducer:
        labels.producer = number;
        break;
      case StatKind::kConsumer:
        labels.consumer = number;
        break;
      case StatKind::kRun:
        labels.run = number;
        break;
      case StatKind::kStep:
        labels.step = number;
        break;
      case StatKind::kOther:
        break;
    }
  }

  Labels DecodeMetadata(const Plane& plane, std::string_view bytes) {
    Labels labels;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 2) labels.name = field.bytes;
      if (field.number == 4) labels.display_name = field.bytes;
      if (field.number == 5) AddStat(plane, field.bytes, labels);
    });
    return labels;
  }

  // Sets `backend_` and `device_`. False for a plane that holds no ops.
  bool Enter(std::string_view plane) {
    backend_ = Backend::kCpu;
    device_ = 0;
    if (plane == "/host:CPU") return true;
    if (!plane.starts_with("/device:GPU:") && !plane.starts_with("/device:TPU:")) return false;
    backend_ = plane.starts_with("/device:GPU:") ? Backend::kGpu : Backend::kTpu;
    const std::optional<uint16_t> device =
        ParseNumber<uint16_t>(plane.substr(plane.rfind(':') + 1));
    device_ = device.value_or(0);
    return device.has_value();
  }

  bool IsOfUse(std::string_view line) const {
    if (backend_ == Backend::kTpu)
      return line == "XLA Ops" || line == "XLA Modules" || line == "Steps";
    return std::ranges::find(kDerivedLines, line) == kDerivedLines.end();
  }

  void ReadPlane(StreamedWire& stream, uint64_t size, const Plane& plane) {
    metadata_.clear();
    op_indices_.clear();
    for (const auto& [id, bytes] : plane.event_metadata) {
      const Labels& labels = metadata_[id] = DecodeMetadata(plane, bytes);
      if (labels.hlo_proto.empty()) continue;
      Module module = DecodeHloProto(labels.hlo_proto, {file_.name(), stream.offset()}, problems_);
      module.program_id = labels.program_id.value_or(id);
      profile_.modules.push_back(std::move(module));
    }
    if (!Enter(plane.name)) return;
    size_t line = 0;
    stream.ForEachField(size, [&](const Field& field) {
      if (field.number != 3 || !field.is_bytes || line == plane.line_names.size()) return;
      line_ = plane.line_names[line++];
      if (!IsOfUse(line_)) return;
      gpu_run_end_ns_ = 0;
      uint64_t line_start_ns = 0;
      stream.ForEachField(field.value, [&](const Field& part) {
        if (part.number == 3) line_start_ns = part.value;
        if (part.number == 4) AddEvent(plane, stream.Load(part), line_start_ns, stream.offset());
      });
    });
  }

  void AddEvent(const Plane& plane, std::string_view bytes, uint64_t line_start_ns,
                uint64_t offset) {
    uint64_t offset_ps = 0;
    uint64_t id = 0;
    int64_t duration_ps = 0;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) id = field.value;
      if (field.number == 2) offset_ps = field.value;
      if (field.number == 3) duration_ps = static_cast<int64_t>(field.value);
    });
    const auto metadata = metadata_.find(id);
    const uint64_t start_ps =
        line_start_ns * 1000 + offset_ps;  // It wraps around, for differences.
    const auto start_ns = static_cast<int64_t>(line_start_ns + offset_ps / 1000);
    if (metadata == metadata_.end() || duration_ps < 0 || start_ns < 0 || start_ns > kLatestNs) {
      return problems_.Add("bad_event", {file_.name(), offset},
                           "an event has no name or no usable time");
    }
    Labels labels = metadata->second;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 4) AddStat(plane, field.bytes, labels);
    });
    const int64_t end_ns = start_ns + duration_ps / 1000;
    if (backend_ == Backend::kTpu && line_ != "XLA Ops") {
      Spans& spans = profile_.spans[device_];
      return (line_ == "Steps" ? spans.steps : spans.program_runs)
          .push_back({std::string(labels.name), start_ns, end_ns});
    }
    if (backend_ == Backend::kTpu) labels.hlo_op = labels.name = InstructionOnTpu(labels);
    if (backend_ == Backend::kCpu) {
      NoteHostEvent(labels, start_ns, end_ns);
      if (labels.consumer && labels.name.starts_with("end: ")) {
        completions_[*labels.consumer].marker_ps = start_ps;
      }
      if (labels.hlo_op.empty() || labels.launch || !profile_.ops.empty()) return;
      if (labels.producer) completions_[*labels.producer].event_end_ps = start_ps + duration_ps;
    }
    // Until JoinLaunches, the id stands in for the launch's time.
    const uint64_t launch =
        (backend_ == Backend::kCpu ? labels.run : labels.launch).value_or(UINT64_MAX);
    EventsOf(id, labels).events.push_back({start_ns, duration_ps, static_cast<int64_t>(launch)});
  }

  // Where there is no display name, the name is the instruction's text: "%fusion.1 = f32[] ...".
  static std::string_view InstructionOnTpu(const Labels& labels) {
    if (!labels.display_name.empty()) return labels.display_name;
    return labels.name.substr(0, labels.name.find(" = ")).substr(labels.name.starts_with('%'));
  }

  OpEvents& EventsOf(uint64_t metadata_id, const Labels& labels) {
    const bool on_host = backend_ == Backend::kCpu;
    if (!on_host) profile_.backend = backend_;
    const auto device = on_host ? static_cast<uint16_t>(labels.device.value_or(0)) : device_;
    std::vector<OpEvents>& ops = on_host ? host_ops_ : profile_.ops;
    // Assigning reuses the key's memory, so that a known op allocates nothing.
    key_ = std::tie(labels.program_id, device, metadata_id, labels.hlo_module, labels.hlo_op);
    const auto [found, is_new] = op_indices_.try_emplace(key_, ops.size());
    if (is_new) {
      ops.push_back({labels.program_id, std::string(labels.hlo_module), std::string(labels.hlo_op),
                     std::string(labels.name), device});
    }
    return ops[found->second];
  }

  int64_t LatePicoseconds() const {
    int64_t total = 0;
    for (const auto& [id, completion] : completions_) {
      if (!completion.event_end_ps || completion.marker_ps == 0) continue;
      const auto late = static_cast<int64_t>(completion.marker_ps - *completion.event_end_ps);
      total += std::clamp<int64_t>(late, 0, INT64_MAX - total);
    }
    return total;
  }

  const File& file_;
  Problems& problems_;
  internal::Wire wire_;
  std::vector<Plane> planes_;
  Profile profile_;
  std::vector<OpEvents> host_ops_;
  absl::flat_hash_map<uint64_t, Completion> completions_;
  Launches gpu_launches_;  // By correlation.
  Launches cpu_runs_;
  std::vector<Span> host_steps_;
  uint64_t gpu_run_count_ = 0;

  // Of the plane that is being read.
  Backend backend_ = Backend::kCpu;
  uint16_t device_ = 0;
  std::string_view line_;
  int64_t gpu_run_end_ns_ = 0;  // Of the last on that line.
  absl::flat_hash_map<uint64_t, Labels> metadata_;
  absl::flat_hash_map<OpKey, size_t> op_indices_;
  OpKey key_;
};

}  // namespace

bool IsXplane(const File& file) {
  Window window(file);
  window.Extend();
  bool named_like_a_plane = false;
  internal::Wire wire;
  wire.ForEachField(window.bytes(), [&](const Field& plane) {
    if (plane.number != 1) return;
    wire.ForEachField(plane.bytes, [&](const Field& field) {
      named_like_a_plane |= field.number == 2 && (field.bytes.starts_with("/host:") ||
                                                  field.bytes.starts_with("/device:"));
    });
  });
  return named_like_a_plane;
}

absl::StatusOr<Profile> ReadXplane(const File& file, Problems& problems) {
  return Reader(file, problems).Read();
}

}  // namespace opblame::parser::xla
