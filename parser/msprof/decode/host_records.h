// The layouts of the records that the host writes.
//
// Each kind names its family and framing, decodes itself from its bytes, and lists its fields for
// display by calling `show(name, value)`.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "parser/msprof/capture.h"
#include "parser/msprof/decode/bytes.h"
#include "parser/msprof/decode/record_reader.h"

namespace opblame::parser::msprof {

// A number that the type dictionary names.
struct TypeCode {
  uint16_t level;
  uint32_t type;
};

constexpr Framing HostFraming(size_t size) {
  return {size, 0, 0xFFFF, 0x5A5A,
          [](Bytes record) { return record.U16(2) != 0 && record.U16(2) % 500 == 0; }};
}
inline constexpr Framing kCompactFraming = HostFraming(64);
inline constexpr Framing kAdditionalFraming = HostFraming(256);

// A count, and room for `kCapacity` items. Damage can make the count larger than the room.
template <typename Item, size_t kCapacity>
struct Counted {
  uint32_t count;
  std::array<Item, kCapacity> room;

  bool overflows() const { return count > kCapacity; }
  bool is_full() const { return count == kCapacity; }
  std::span<const Item> items() const { return {room.data(), std::min<size_t>(count, kCapacity)}; }
};

struct HostRecord {
  explicit HostRecord(Bytes bytes)
      : level(bytes.U16(2)), type(bytes.U32(4)), thread(bytes.U32(8)), tick(bytes.U64(16)) {}

  void Describe(auto& show) const {
    show("level", level);
    show("type", TypeCode{level, type});
    show("thread", thread);
    show("tick", tick);
  }

  uint16_t level;
  uint32_t type;
  uint32_t thread;
  uint64_t tick;
};

// A call that began at `tick`; or an event, two of which make a call.
struct ApiEvent : HostRecord {
  static constexpr std::string_view kFamily = "api_event";
  static constexpr Framing kFraming = HostFraming(40);

  explicit ApiEvent(Bytes bytes)
      : HostRecord(bytes), request(bytes.U32(12)), end_tick(bytes.U64(24)), item(bytes.U64(32)) {}

  bool is_event() const { return end_tick == UINT64_MAX; }

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("end_tick", end_tick);
    show("request", request);
    show("item", item);
  }

  uint32_t request;
  uint64_t end_tick;
  uint64_t item;  // A model id at model level, and mostly a hash at the others.
};

// Up to eight of a fused node's original operators.
struct FusionOpInfo : HostRecord {
  static constexpr std::string_view kFamily = "fusion_op_info";
  static constexpr Framing kFraming = kAdditionalFraming;

  explicit FusionOpInfo(Bytes bytes)
      : HostRecord(bytes),
        name(bytes.At<Hash>(24)),
        memory(bytes.At<FusionMemory>(36)),
        originals{bytes.U32(32), bytes.At<std::array<Hash, 8>>(76)} {}

  Hash name;
  FusionMemory memory;
  Counted<Hash, 8> originals;
};

struct GraphIdMap : HostRecord {
  static constexpr std::string_view kFamily = "graph_id_map";
  static constexpr Framing kFraming = kAdditionalFraming;

  explicit GraphIdMap(Bytes bytes)
      : HostRecord(bytes),
        model_name(bytes.At<Hash>(24)),
        graph_id(bytes.U32(32)),
        model_id(bytes.U32(36)) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("model_name", model_name);
    show("graph_id", graph_id);
    show("model_id", model_id);
  }

  Hash model_name;
  uint32_t graph_id;
  uint32_t model_id;
};

struct NodeBasicInfo : HostRecord {
  static constexpr std::string_view kFamily = "node_basic_info";
  static constexpr Framing kFraming = kCompactFraming;

  explicit NodeBasicInfo(Bytes bytes)
      : HostRecord(bytes),
        name(bytes.At<Hash>(24)),
        task_type(bytes.U32(32)),
        op_type(bytes.At<Hash>(36)),
        block_count(bytes.U16(44)),
        mix_ratio(bytes.U16(46)),
        is_hf32(bytes.U32(48) != 0) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("name", name);
    show("op_type", op_type);
    show("task_type", task_type);
    show("block_count", block_count);
    show("mix_ratio", mix_ratio);
    show("hf32", is_hf32);
  }

  Hash name;
  uint32_t task_type;
  Hash op_type;
  uint16_t block_count;
  uint16_t mix_ratio;
  bool is_hf32;
};

// An operator's subtasks: a list at node level, and the two ends of a range at communication level.
struct ContextIdInfo : HostRecord {
  static constexpr std::string_view kFamily = "context_id_info";
  static constexpr Framing kFraming = kAdditionalFraming;

  explicit ContextIdInfo(Bytes bytes)
      : HostRecord(bytes), name(bytes.At<Hash>(24)), ids(bytes.At<Counted<uint32_t, 55>>(32)) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("name", name);
    show("context_ids", ids.items());
  }

  Hash name;
  Counted<uint32_t, 55> ids;
};

// A task that the runtime sent to a device.
struct TaskTrack : HostRecord {
  static constexpr std::string_view kFamily = "task_track";
  static constexpr Framing kFraming = kCompactFraming;

  explicit TaskTrack(Bytes bytes)
      : HostRecord(bytes),
        is_for_dpu(bytes.U16(24) >> 12 == 1),
        device(bytes.U16(24) & 0xFFF),
        stream(bytes.U16(26)),
        task(bytes.U16(28)),
        flip_number(bytes.U16(30)),
        runtime_type(bytes.U32(32)),
        binary_name(bytes.At<Hash>(40)),
        has_blocks(bytes.U32(12) == 40),
        block_count(bytes.U16(48)),
        mix_ratio(bytes.U8(52) & 7) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("device", device);
    show("stream", stream);
    show("task", task);
    show("batch", flip_number);
    show("runtime_type", TypeCode{kRuntimeLevel, runtime_type});
    show("binary_name", binary_name);
  }

  bool is_for_dpu;
  uint16_t device;
  uint16_t stream;
  uint16_t task;
  uint16_t flip_number;  // Old drivers put a batch id here in every record.
  uint32_t runtime_type;
  Hash binary_name;
  bool has_blocks;  // Newer runtimes say how a kernel was really launched.
  uint16_t block_count;
  uint8_t mix_ratio;
};

// Says whether the device logs streams past 2047 in its wider encoding.
struct ExpandStreamSpec : HostRecord {
  static constexpr std::string_view kFamily = "expand_stream_spec";
  static constexpr Framing kFraming = kCompactFraming;

  explicit ExpandStreamSpec(Bytes bytes) : HostRecord(bytes), is_expanded(bytes.U8(24) == 1) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("expanded", is_expanded);
  }

  bool is_expanded;
};

}  // namespace opblame::parser::msprof
