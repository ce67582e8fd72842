// The layouts of the records that a device writes, in the form that host_records.h describes.
#pragma once

#include <cstdint>
#include <string_view>

#include "parser/msprof/capture.h"
#include "parser/msprof/decode/bytes.h"
#include "parser/msprof/decode/record_reader.h"

namespace opblame::parser::msprof {

// The hardware packs a stream and a task id into two words, in several ways.
struct PackedIds {
  uint16_t first;
  uint16_t second;

  struct Ids {
    uint16_t stream;
    uint16_t task;
  };

  Ids Unpack(bool is_expanded, uint8_t sqe_type) const {
    const auto ids = [](int stream, int task) {
      return Ids{static_cast<uint16_t>(stream), static_cast<uint16_t>(task)};
    };
    if (is_expanded) {
      // Placeholders and event records use the top bit as a flag of their own.
      const bool swapped = (first & 0x8000) != 0 && sqe_type != 3 && sqe_type != 4;
      return swapped ? ids(second & 0x7FFF, (second & 0x8000) | (first & 0x7FFF))
                     : ids(first & 0x7FFF, second);
    }
    if ((first & 0x1000) != 0) return ids(first & 0x7FF, (second & 0x1FFF) | (first & 0xE000));
    if ((first & 0x2000) != 0) return ids(second & 0x7FF, (first & 0x0FFF) | (second & 0xF000));
    return ids(first & 0x7FF, second);
  }
};

// The start or the end of a task or subtask.
struct StarsLog {
  static constexpr std::string_view kFamily = "stars_soc";
  static constexpr uint8_t kTaskStart = 0x00, kTaskEnd = 0x01;
  static constexpr uint8_t kSubtaskStart = 0x22, kSubtaskEnd = 0x23;
  static constexpr Framing kFraming = {64, 2, 0xFFFF, 0x6BD3, [](Bytes record) {
                                         const int start = record.U8(0) & 0x3E;
                                         return start == kTaskStart || start == kSubtaskStart;
                                       }};

  explicit StarsLog(Bytes bytes)
      : function(bytes.U8(0) & 0x3F),
        sqe_type(bytes.U16(0) >> 10),
        ids(bytes.At<PackedIds>(4)),
        tick(bytes.U64(8)),
        subtask_type(bytes.U8(16)),
        context(is_subtask() ? bytes.U16(18) : kNoContext),
        thread(is_subtask() ? bytes.U16(22) : 0) {}

  bool is_task() const { return function == kTaskStart || function == kTaskEnd; }
  bool is_subtask() const { return function == kSubtaskStart || function == kSubtaskEnd; }
  bool is_end() const { return function == kTaskEnd || function == kSubtaskEnd; }

  void Describe(auto& show) const {
    show("function", function);
    show("sqe_type", sqe_type);
    show("packed_stream", ids.first);
    show("packed_task", ids.second);
    show("tick", tick);
    show("subtask_type", subtask_type);
    show("context", context);
    show("thread", thread);
  }

  uint8_t function;
  uint8_t sqe_type;
  PackedIds ids;
  uint64_t tick;
  uint8_t subtask_type;
  uint16_t context;
  uint16_t thread;
};

// A note from the task scheduler. It has no magic number, so its tag, from 8 to 15, stands in.
struct SchedulerNote {
  static constexpr std::string_view kFamily = "ts_track";
  static constexpr Framing kFraming = {40, 0, 0xF800, 0x0800,
                                       [](Bytes record) { return record.U16(2) == 40; }};
  static constexpr uint8_t kFlip = 14;

  explicit SchedulerNote(Bytes bytes)
      : tag(bytes.U8(1)),
        tick(bytes.U64(8)),
        stream(bytes.U16(16)),
        flip_number(bytes.U16(18)),
        task(bytes.U16(22)) {}

  void Describe(auto& show) const {
    show("tag", tag);
    show("tick", tick);
    if (tag != kFlip) return;
    show("stream", stream);
    show("flip_number", flip_number);
    show("task", task);
  }

  uint8_t tag;
  uint64_t tick;
  uint16_t stream;
  uint16_t flip_number;
  uint16_t task;
};

}  // namespace opblame::parser::msprof
