#include "parser/torch_npu/framework.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "parser/io/stream.h"
#include "parser/io/window.h"

namespace opblame::parser::torch_npu {
namespace {

// In the order in which they are read.
constexpr std::array<std::string_view, 4> kFileNames = {
    "torch.op_range", "torch.op_mark", "torch.python_tracer_hash", "torch.python_tracer_func"};

constexpr size_t kFieldHeadBytes = 6;
constexpr uint32_t kMaxRecordBytes = 64 << 20;
constexpr size_t kMaxOpenFrames = 1 << 16;

std::string_view BaseName(std::string_view path) {
  return WithoutCompression(path.substr(path.rfind('/') + 1));
}

template <typename Number>
Number NumberAt(std::string_view bytes, size_t offset) {
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof(number));
  return number;
}

// A record is a field: a type of 16 bits, a length of 32, and then a fixed part and more fields.
struct Record {
  std::string_view fixed;
  std::array<std::string_view, 9> fields;  // By type.
};

bool Decode(std::string_view bytes, size_t fixed_size, Record& record) {
  if (bytes.size() < fixed_size) return false;
  record = {bytes.substr(0, fixed_size)};
  for (bytes.remove_prefix(fixed_size); bytes.size() >= kFieldHeadBytes;) {
    const auto type = NumberAt<uint16_t>(bytes, 0);
    const auto size = NumberAt<uint32_t>(bytes, 2);
    bytes.remove_prefix(kFieldHeadBytes);
    if (size > bytes.size()) return false;
    if (type < record.fields.size()) record.fields[type] = bytes.substr(0, size);
    bytes.remove_prefix(size);
  }
  return bytes.empty();
}

template <size_t kFixedSize>
bool DecodeFixed(std::string_view bytes, Record& record) {
  return Decode(bytes, kFixedSize, record);
}

// Older releases have no byte for the scope, and number the fields otherwise.
bool DecodeOperator(std::string_view bytes, Record& record) {
  if (Decode(bytes, 58, record) && !record.fields[2].empty()) return true;
  if (!Decode(bytes, 57, record) || record.fields[3].empty()) return false;
  const auto old = record.fields;
  record.fields = {"", "", old[3], old[4], old[5], "", "", "", old[6]};
  return true;
}

class FrameworkReader {
 public:
  FrameworkReader(const msprof::Clock& clock, Host& host) : clock_(clock), host_(host) {}

  absl::Status Read(size_t kind, const File& file) {
    Window window(file);
    if (kind == 0) ReadRecords(window, DecodeOperator, &FrameworkReader::AddOperator);
    if (kind == 1) ReadRecords(window, DecodeFixed<40>, &FrameworkReader::AddMark);
    if (kind == 2) ReadRecords(window, DecodeFixed<8>, &FrameworkReader::AddFrameName);
    if (kind == 3) ReadCalls(window);
    if (!window.bytes().empty())
      problems_.Add("cut_off", window.place(), "the file ends within a record");
    return window.Finish(problems_);
  }

  Profile Finish() && {
    profile_.Close();
    return std::move(profile_);
  }

 private:
  struct OpenFrame {
    uint32_t frame;
    uint64_t tick;
  };
  struct Thread {
    std::vector<OpenFrame> open;
    size_t skipped_count = 0;  // Of the open frames that are past the limit.
    uint64_t last_tick = 0;
  };
  // A module gets its number when it is first called.
  struct FrameName {
    uint32_t frame = Host::kUnwanted;
    std::string unnumbered_module;
  };

  void ReadRecords(Window& window, bool (*decode)(std::string_view, Record&),
                   bool (FrameworkReader::*add)(const Record&)) {
    Record record;
    while (window.Require(kFieldHeadBytes)) {
      const auto size = NumberAt<uint32_t>(window.bytes(), 2);
      if (size > kMaxRecordBytes) {
        problems_.Add("damaged_file", window.place(),
                      "a record claims over 64 MiB, so the rest of the file cannot be found");
        return window.Consume(window.bytes().size());
      }
      if (!window.Require(kFieldHeadBytes + size)) return;
      if (!decode(window.bytes().substr(kFieldHeadBytes, size), record) || !(this->*add)(record))
        problems_.Add("bad_record", window.place(), "a record's fields or times make no sense");
      window.Consume(kFieldHeadBytes + size);
    }
  }

  Call CallOf(uint64_t thread, uint64_t start_tick, uint64_t end_tick) const {
    return {static_cast<uint32_t>(thread), clock_.TimeOf(start_tick), clock_.TimeOf(end_tick)};
  }

  bool AddOperator(const Record& record) {
    const auto word = [&](size_t index) { return NumberAt<uint64_t>(record.fixed, 8 * index); };
    const Call call = CallOf(word(4), word(0), word(1));
    if (!call.is_valid()) return false;
    profile_.capture.process_id = word(3);
    host_.AddOperator({call, record.fields[2], static_cast<int64_t>(word(2)), word(6) > 0,
                       record.fields[4], record.fields[3], record.fields[8]});
    return true;
  }

  bool AddMark(const Record& record) {
    enum Kind : uint8_t { kEnqueueStarts, kEnqueueEnds, kDequeueStarts, kDequeueEnds };
    const auto word = [&](size_t index) { return NumberAt<uint64_t>(record.fixed, 8 * index); };
    const Call call = CallOf(word(3), word(0), word(0));
    const uint64_t id = word(2);
    if (!call.is_valid() || word(1) > kDequeueEnds) return false;
    if (word(1) == kEnqueueStarts) profile_.queue.AddEnqueue(id, {call.thread, call.start_ns});
    if (word(1) < kDequeueStarts) return true;
    const auto [other, is_first] = half_dequeues_.try_emplace(id, call.start_ns);
    if (is_first) return true;
    profile_.queue.AddDequeue(id, {call.thread, std::min(other->second, call.start_ns),
                                   std::max(other->second, call.start_ns)});
    half_dequeues_.erase(other);
    return true;
  }

  bool AddFrameName(const Record& record) {
    const std::string_view name = record.fields[record.fields[1].empty() ? 2 : 1];  // 2 is older.
    frame_names_[NumberAt<uint64_t>(record.fixed, 0)] =
        name.find(kBeforeAddress) == std::string_view::npos
            ? FrameName{host_.FrameNamed(name)}
            : FrameName{.unnumbered_module = std::string(name)};
    return true;
  }

  uint32_t FrameOf(uint64_t key) {
    const auto found = frame_names_.find(key);
    if (found == frame_names_.end()) return Host::kUnwanted;
    auto& [frame, module] = found->second;
    if (module.empty()) return frame;
    const auto [instance, is_new] = modules_.try_emplace(module);
    if (is_new) {
      const std::string type = module.substr(0, module.find(kBeforeAddress));
      instance->second =
          host_.FrameNamed(fmt::format("nn.Module: {}_{}", type, instance_counts_[type]++));
    }
    module.clear();
    return frame = instance->second;
  }

  void Return(uint32_t id, Thread& thread) {
    if (thread.skipped_count > 0) {
      --thread.skipped_count;
    } else if (!thread.open.empty()) {
      const auto [frame, tick] = thread.open.back();
      thread.open.pop_back();
      if (frame == Host::kUnwanted) return;
      if (const Call call = CallOf(id, tick, thread.last_tick); call.is_valid())
        host_.AddFrame(frame, call);
    }
  }

  // Each is a time, a thread, a process, a key and a tag. The odd tags return.
  void ReadCalls(Window& window) {
    constexpr size_t kCallBytes = 33;
    absl::flat_hash_map<uint32_t, Thread> threads;
    uint32_t id = 0;
    Thread* thread = &threads[id];
    while (window.Require(kCallBytes)) {
      std::string_view bytes = window.bytes();
      for (; bytes.size() >= kCallBytes; bytes.remove_prefix(kCallBytes)) {
        if (const auto own = NumberAt<uint32_t>(bytes, 8); own != id) thread = &threads[id = own];
        thread->last_tick = NumberAt<uint64_t>(bytes, 0);
        if (bytes[32] % 2 != 0) {
          Return(id, *thread);
        } else if (thread->open.size() == kMaxOpenFrames) {
          ++thread->skipped_count;
        } else {
          thread->open.push_back({FrameOf(NumberAt<uint64_t>(bytes, 24)), thread->last_tick});
        }
      }
      window.Consume(window.bytes().size() - bytes.size());
    }
    for (auto& [last_id, last] : threads) {
      for (last.skipped_count = 0; !last.open.empty();) Return(last_id, last);
    }
  }

  static constexpr std::string_view kBeforeAddress = "######";

  const msprof::Clock& clock_;
  Host& host_;
  Profile profile_;
  Problems& problems_ = profile_.capture.problems;
  absl::flat_hash_map<uint64_t, int64_t> half_dequeues_;
  absl::flat_hash_map<uint64_t, FrameName> frame_names_;
  absl::flat_hash_map<std::string, uint32_t> modules_;
  absl::flat_hash_map<std::string, int> instance_counts_;
};

}  // namespace

bool IsFrameworkFile(std::string_view path) {
  return std::ranges::count(kFileNames, BaseName(path)) > 0;
}

absl::StatusOr<Profile> ReadFramework(std::span<const File> files, const msprof::Clock& clock,
                                      Host& host) {
  FrameworkReader reader(clock, host);
  for (size_t kind = 0; kind < kFileNames.size(); ++kind) {
    const auto file = std::ranges::find(files, kFileNames[kind],
                                        [](const File& at) { return BaseName(at.name()); });
    if (file == files.end()) continue;
    if (absl::Status status = reader.Read(kind, *file); !status.ok()) return status;
  }
  return std::move(reader).Finish();
}

}  // namespace opblame::parser::torch_npu
