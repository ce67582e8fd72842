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
};

StatKind KindOfStat(std::string_view name) {
  constexpr std::array<std::string_view, 9> kNames = {
      "",   "hlo_op", "hlo_module", "Hlo Proto", "program_id", "device_ordinal", "correlation_id",
      "_p", "_c"};
  return static_cast<StatKind>((std::ranges::find(kNames, name) - kNames.begin()) % kNames.size());
}

// What the stats of an event, and those of its metadata, say.
struct Labels {
  std::string_view name, display_name, hlo_op, hlo_module, hlo_proto;
  std::optional<uint64_t> program_id, device, launch, producer, consumer;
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
    return std::move(profile_);
  }

 private:
  using OpKey = std::tuple<std::optional<uint64_t>, uint64_t, uint64_t, std::string, std::string>;

  // When a CPU op's event ended, and when the marker of its completion came.
  struct Completion {
    std::optional<uint64_t> event_end_ps;
    uint64_t marker_ps = 0;
  };

  void ReadNames(StreamedWire& stream, uint64_t size) {
    Plane& plane = planes_.emplace_back();
    stream.ForEachField(size, [&](const Field& field) {
      if (field.number == 2) plane.name = stream.Load(field);
      if (field.number == 3 && field.is_bytes) {
        std::string& name = plane.line_names.emplace_back();
        stream.ForEachField(field.value, [&](const Field& part) {
          if (part.number == 2) name = stream.Load(part);
        });
      }
      if (field.number == 4) plane.event_metadata.emplace_back(MapEntry(stream.Load(field)));
      if (field.number == 5) {
        const auto [id, metadata] = MapEntry(stream.Load(field));
        wire_.ForEachField(metadata, [&, id = id](const Field& part) {
          if (part.number == 2) plane.stats[id] = {std::string(part.bytes), KindOfStat(part.bytes)};
        });
      }
    });
    std::ranges::sort(plane.event_metadata);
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
    if (plane == "/host:CPU") return profile_.ops.empty();
    if (!plane.starts_with("/device:GPU:") && !plane.starts_with("/device:TPU:")) return false;
    backend_ = plane.starts_with("/device:GPU:") ? Backend::kGpu : Backend::kTpu;
    const std::optional<uint16_t> device =
        ParseNumber<uint16_t>(plane.substr(plane.rfind(':') + 1));
    device_ = device.value_or(0);
    return device.has_value();
  }

  bool HoldsOps(std::string_view line) const {
    if (backend_ == Backend::kTpu) return line == "XLA Ops";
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
      if (!HoldsOps(plane.line_names[line++])) return;
      uint64_t line_start_ps = 0;  // It wraps around, as only differences matter.
      stream.ForEachField(field.value, [&](const Field& part) {
        if (part.number == 3) line_start_ps = part.value * 1000;
        if (part.number == 4) AddEvent(plane, stream.Load(part), line_start_ps, stream.offset());
      });
    });
  }

  void AddEvent(const Plane& plane, std::string_view bytes, uint64_t start_ps, uint64_t offset) {
    uint64_t id = 0;
    int64_t duration_ps = 0;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) id = field.value;
      if (field.number == 2) start_ps += field.value;
      if (field.number == 3) duration_ps = static_cast<int64_t>(field.value);
    });
    const auto metadata = metadata_.find(id);
    if (metadata == metadata_.end() || duration_ps < 0) {
      return problems_.Add("bad_event", {file_.name(), offset},
                           "an event has no name or no usable time");
    }
    Labels labels = metadata->second;
    wire_.ForEachField(bytes, [&](const Field& field) {
      if (field.number == 4) AddStat(plane, field.bytes, labels);
    });
    if (backend_ == Backend::kTpu) labels.hlo_op = labels.name = InstructionOnTpu(labels);
    if (backend_ == Backend::kCpu) {
      if (labels.consumer && labels.name.starts_with("end: ")) {
        completions_[*labels.consumer].marker_ps = start_ps;
      }
      if (labels.hlo_op.empty() || labels.launch) return;
      if (labels.producer) completions_[*labels.producer].event_end_ps = start_ps + duration_ps;
    }
    EventsOf(id, labels).ps.Add(duration_ps);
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
      total = SaturatingAdd(total, std::max<int64_t>(late, 0));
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

  // Of the plane that is being read.
  Backend backend_ = Backend::kCpu;
  uint16_t device_ = 0;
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
