// The layouts of the records that a device writes, in the form that host_records.h describes.
#pragma once

#include <array>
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
  static constexpr uint8_t kStep = 10, kFlip = 14;

  explicit SchedulerNote(Bytes bytes)
      : tag(bytes.U8(1)),
        tick(bytes.U64(8)),
        stream(bytes.U16(16)),
        flip_number(bytes.U16(18)),
        task(bytes.U16(22)),
        iteration(bytes.U64(16)),
        model_id(bytes.U64(24)),
        mark(bytes.U16(36)) {}

  void Describe(auto& show) const {
    show("tag", tag);
    show("tick", tick);
    if (tag == kFlip) {
      show("stream", stream);
      show("flip_number", flip_number);
      show("task", task);
    } else if (tag == kStep) {
      show("iteration", iteration);
      show("model_id", model_id);
      show("mark", mark);
    }
  }

  uint8_t tag;
  uint64_t tick;
  // Of a flip.
  uint16_t stream;
  uint16_t flip_number;
  uint16_t task;
  // Of a step.
  uint64_t iteration;
  uint64_t model_id;
  uint16_t mark;
};

constexpr Framing OldDeviceFraming(size_t size) {
  return {size, 2, 0xFFFF, 0x6BD3, [](Bytes) { return true; }, true};
}

// The start or the end of a task, on chips with the older scheduler.
struct HwtsLog {
  static constexpr std::string_view kFamily = "hwts";
  static constexpr Framing kFraming = OldDeviceFraming(64);
  static constexpr uint8_t kStart = 0, kEnd = 1;

  explicit HwtsLog(Bytes bytes)
      : kind(bytes.U8(0) & 7),
        task_type(bytes.U8(1)),
        task(bytes.U16(6)),
        tick(bytes.U64(8)),
        stream(bytes.U16(16) & 0x7FF) {}

  void Describe(auto& show) const {
    show("kind", kind);
    show("task_type", task_type);
    show("stream", stream);
    show("task", task);
    show("tick", tick);
  }

  uint8_t kind;
  uint8_t task_type;
  uint16_t task;
  uint64_t tick;
  uint16_t stream;
};

// The same, from the vector cores of the chips that log them apart.
struct HwtsVectorLog : HwtsLog {
  static constexpr std::string_view kFamily = "hwts.aiv_data";
  using HwtsLog::HwtsLog;
};

// What a core counted for a task, or for one block of it.
struct TimedCounters {
  static constexpr std::string_view kFamily = "ffts_profile";
  static constexpr uint8_t kTask = 0x28, kBlock = 0x29;
  static constexpr Framing kFraming = {128, 2, 0xFFFF, 0x6BD3,
                                       [](Bytes record) { return (record.U8(0) & 0x3E) == kTask; }};

  explicit TimedCounters(Bytes bytes)
      : function(bytes.U8(0) & 0x3F),
        ids(bytes.At<PackedIds>(4)),
        subtask_type(bytes.U8(16)),
        ffts_type(bytes.U16(20) >> 13),
        is_from_vector_core((bytes.U8(20) & 1) != 0),
        context(is_subtask() || is_for_block() ? bytes.U16(18) : kNoContext),
        cycles(bytes.U64(32)),
        events(bytes.At<std::array<uint64_t, 8>>(48)),
        end_tick(bytes.U64(120)) {}

  bool is_for_block() const { return function == kBlock; }
  bool is_subtask() const { return ffts_type == 4; }
  bool is_mixed() const { return is_subtask() && (subtask_type == 6 || subtask_type == 7); }
  bool is_mainly_cube() const {
    return ffts_type == 0 || (is_subtask() && (subtask_type == 0 || subtask_type == 6));
  }

  void Describe(auto& show) const {
    show("function", function);
    show("packed_stream", ids.first);
    show("packed_task", ids.second);
    show("context", context);
    show("end_tick", end_tick);
    show("cycles", cycles);
    show("events", std::span<const uint64_t>(events));
  }

  uint8_t function;
  PackedIds ids;
  uint8_t subtask_type;
  uint8_t ffts_type;
  bool is_from_vector_core;  // Of a block.
  uint16_t context;
  uint64_t cycles;
  std::array<uint64_t, 8> events;
  uint64_t end_tick;
};

// What the AI Core counted for a task, on chips with the older scheduler.
struct OrderedCounters {
  static constexpr std::string_view kFamily = "aicore";
  static constexpr Framing kFraming = OldDeviceFraming(128);

  explicit OrderedCounters(Bytes bytes)
      : task(bytes.U16(6)),
        stream(bytes.U16(96) & 0x7FF),
        cycles(bytes.U64(16)),
        events(bytes.At<std::array<uint64_t, 8>>(32)) {}

  void Describe(auto& show) const {
    show("stream", stream);
    show("task", task);
    show("cycles", cycles);
    show("events", std::span<const uint64_t>(events));
  }

  uint16_t task;
  uint16_t stream;
  uint64_t cycles;
  std::array<uint64_t, 8> events;
};

// The moments at which the AI Core's frequency changed. It has no magic number.
struct FrequencyLog {
  static constexpr std::string_view kFamily = "lpmFreqConv";
  static constexpr Framing kFraming = {888, 0, 0, 0, [](Bytes) { return true; }};

  struct Change {
    uint64_t tick;
    uint32_t megahertz;
  };

  explicit FrequencyLog(Bytes bytes)
      : count(bytes.U32(0)), changes(bytes.At<std::array<Change, 55>>(8)) {}

  void Describe(auto& show) const {
    show("count", count);
    show("first_tick", changes[0].tick);
    show("first_megahertz", changes[0].megahertz);
  }

  uint32_t count;
  std::array<Change, 55> changes;
};

}  // namespace opblame::parser::msprof
