// The layouts of the host's records that add detail, in the form that host_records.h describes.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "parser/msprof/decode/host_records.h"
#include "parser/msprof/events.h"

namespace opblame::parser::msprof {

static_assert(sizeof(Tensor) == 44);

// Up to five of an operator's tensors.
struct TensorInfo : HostRecord {
  static constexpr std::string_view kFamily = "tensor_info";
  static constexpr Framing kFraming = kAdditionalFraming;

  explicit TensorInfo(Bytes bytes)
      : HostRecord(bytes), name(bytes.At<Hash>(24)), tensors(bytes.At<Counted<Tensor, 5>>(32)) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("name", name);
    show("tensors", tensors.items());
  }

  Hash name;
  Counted<Tensor, 5> tensors;
};

struct NodeAttrInfo : HostRecord {
  static constexpr std::string_view kFamily = "node_attr_info";
  static constexpr Framing kFraming = kCompactFraming;

  explicit NodeAttrInfo(Bytes bytes)
      : HostRecord(bytes), name(bytes.At<Hash>(24)), text(bytes.At<Hash>(36)) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("name", name);
    show("attributes", text);
  }

  Hash name;
  Hash text;
};

// One copy, which the runtime cuts into the tasks that have the same thread and tick.
struct MemcpyInfo : HostRecord {
  static constexpr std::string_view kFamily = "memcpy_info";
  static constexpr Framing kFraming = kCompactFraming;

  explicit MemcpyInfo(Bytes bytes)
      : HostRecord(bytes),
        size(bytes.U64(24)),
        size_per_task(bytes.U64(32)),
        direction(bytes.U16(40)) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("bytes", size);
    show("bytes_per_task", size_per_task);
    show("direction", direction);
  }

  uint64_t size;
  uint64_t size_per_task;
  uint16_t direction;
};

struct HcclOpInfo : HostRecord {
  static constexpr std::string_view kFamily = "hccl_op_info";
  static constexpr Framing kFraming = kCompactFraming;

  explicit HcclOpInfo(Bytes bytes)
      : HostRecord(bytes),
        relays((bytes.U8(24) & 1) != 0),
        retries((bytes.U8(24) & 2) != 0),
        data_type(bytes.U8(25)),
        algorithm(bytes.At<Hash>(26)),
        element_count(bytes.U64(34)),
        group(bytes.At<Hash>(42)) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("relay", relays);
    show("retry", retries);
    show("data_type", data_type);
    show("algorithm", algorithm);
    show("element_count", element_count);
    show("group", group);
  }

  bool relays;
  bool retries;
  uint8_t data_type;
  Hash algorithm;
  uint64_t element_count;
  Hash group;
};

// One task of a collective.
struct HcclInfo : HostRecord {
  static constexpr std::string_view kFamily = "hccl_info";
  static constexpr Framing kFraming = kAdditionalFraming;

  explicit HcclInfo(Bytes bytes)
      : HostRecord(bytes),
        name(bytes.At<Hash>(24)),
        group(bytes.At<Hash>(40)),
        rank_count(bytes.U32(56)),
        context(bytes.U32(68)),
        transfer{.local_rank = bytes.U32(48),
                 .remote_rank = bytes.U32(52),
                 .plane = bytes.U32(64),
                 .data_type = bytes.U32(124),
                 .link_type = bytes.U32(128),
                 .transport_type = bytes.U32(132),
                 .rdma_type = bytes.U32(136),
                 .notify_id = bytes.U64(72),
                 .bytes = bytes.U64(112)} {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("name", name);
    show("group", group);
    show("local_rank", transfer.local_rank);
    show("remote_rank", transfer.remote_rank);
    show("rank_count", rank_count);
    show("plane", transfer.plane);
    show("context", context);
    show("bytes", transfer.bytes);
  }

  Hash name;
  Hash group;
  uint32_t rank_count;
  uint32_t context;
  Transfer transfer;
};

// A stream began or ceased to hold a captured graph.
struct CaptureStreamInfo : HostRecord {
  static constexpr std::string_view kFamily = "capture_stream_info";
  static constexpr Framing kFraming = kCompactFraming;

  explicit CaptureStreamInfo(Bytes bytes)
      : HostRecord(bytes),
        is_destroyed(bytes.U16(24) == 1),
        stream(bytes.U16(26)),
        model_id(bytes.U16(30)),
        device(bytes.U16(32)) {}

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("destroyed", is_destroyed);
    show("device", device);
    show("stream", stream);
    show("model_id", model_id);
  }

  bool is_destroyed;
  uint16_t stream;
  uint16_t model_id;
  uint16_t device;
};

// An operator of a captured graph. Its tensors follow it, so in `variable` slices its size varies.
struct CaptureOpInfo : HostRecord {
  static constexpr std::string_view kFamily = "capture_op_info";
  static constexpr size_t kSizeWithoutTensors = 88;

  CaptureOpInfo(Bytes bytes, size_t size)
      : HostRecord(bytes),
        model_id(bytes.U32(24)),
        device(bytes.U32(28)),
        stream(bytes.U32(32)),
        task(bytes.U32(36)),
        task_type(bytes.U32(40)),
        block_count(bytes.U16(44)),
        mix_ratio(bytes.U16(46)),
        name(bytes.At<Hash>(48)),
        op_type(bytes.At<Hash>(56)),
        attributes(bytes.At<Hash>(64)),
        is_hf32(bytes.U32(80) != 0) {
    const size_t room = (size - kSizeWithoutTensors) / sizeof(Tensor);
    for (size_t i = 0; i < std::min<size_t>(bytes.U32(84), room); ++i) {
      tensors.push_back(bytes.At<Tensor>(kSizeWithoutTensors + i * sizeof(Tensor)));
    }
  }

  void Describe(auto& show) const {
    HostRecord::Describe(show);
    show("model_id", model_id);
    show("device", device);
    show("stream", stream);
    show("task", task);
    show("name", name);
    show("op_type", op_type);
    show("tensors", std::span<const Tensor>(tensors));
  }

  uint32_t model_id;
  uint32_t device;
  uint32_t stream;
  uint32_t task;
  uint32_t task_type;
  uint16_t block_count;
  uint16_t mix_ratio;
  Hash name;
  Hash op_type;
  Hash attributes;
  bool is_hf32;
  std::vector<Tensor> tensors;
};

// Visits the family's records, of either size.
absl::Status ForEachCaptureOp(const Folder& host, Problems& problems,
                              const std::function<void(const CaptureOpInfo&, Place)>& visit);

}  // namespace opblame::parser::msprof
