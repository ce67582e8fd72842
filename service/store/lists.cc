#include "service/store/lists.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include <fmt/format.h>

#include "parser/json/cursor.h"

namespace opblame::store {
namespace {

using trace::NodeId;

constexpr size_t kRowBytes = 256 * 1024;

// Writes one list. Every value is followed by a comma, and closing an array replaces the last.
class Packer {
 public:
  Packer(std::string_view name, int64_t part, int64_t first_id, std::vector<ListRow>& rows)
      : row_{name, part, first_id}, rows_(rows) {}

  void Open() { text_.push_back('['); }
  void Close() {
    text_[text_.size() - 1] = ']';
    text_.push_back(',');
  }

  void Add(std::integral auto number) {
    constexpr size_t kRoom = 21;
    const size_t size = text_.size();
    text_.resize(size + kRoom);
    char* start = text_.data() + size;
    char* end = std::to_chars(start, start + kRoom, static_cast<int64_t>(number)).ptr;
    *end++ = ',';
    text_.resize(end - text_.data());
  }
  void Add(std::optional<uint32_t> number) {
    number ? Add(*number) : text_.append(std::string_view("null,"));
  }
  void Add(std::string_view text) {
    text_.push_back('"');
    for (const char byte : text) {
      if (byte == '"' || byte == '\\' || static_cast<unsigned char>(byte) < ' ') {
        text_.append(fmt::format("\\u{:04x}", static_cast<int>(byte)));
      } else {
        text_.push_back(byte);
      }
    }
    text_.append(std::string_view("\","));
  }
  void AddAll(const auto&... values) { (Add(values), ...); }

  // The array just closed stands for so many ids.
  void EndItem(int64_t id_count = 1) {
    row_.item_count += id_count;
    if (text_.size() >= kRowBytes) Finish();
  }

  void Finish() {
    if (row_.item_count == 0) return;
    rows_.push_back(row_);
    rows_.back().items = fmt::format("[{}]", std::string_view(text_.data(), text_.size() - 1));
    row_.first_id += std::exchange(row_.item_count, 0);
    text_.clear();
  }

 private:
  ListRow row_;
  std::vector<ListRow>& rows_;
  fmt::memory_buffer text_;
};

// [first id, to, pass, inferred, [from, ...]], for steps in a row that differ only in their start.
void PackSteps(const trace::Graph& graph, trace::StepId id, std::vector<ListRow>& rows) {
  Packer packer(kStepList, 0, id, rows);
  while (id < graph.step_count()) {
    const trace::StepId first_id = id;
    const trace::Step first = graph.step(id);
    packer.Open();
    packer.AddAll(id, first.to, first.pass, first.evidence == trace::Evidence::kInferred);
    packer.Open();
    for (; id < graph.step_count(); ++id) {
      const trace::Step step = graph.step(id);
      if (step.to != first.to || step.pass != first.pass || step.evidence != first.evidence) break;
      packer.Add(step.from);
    }
    packer.Close();
    packer.Close();
    packer.EndItem(id - first_id);
  }
  packer.Finish();
}

void PackStats(const std::vector<KernelStats>& unsorted, std::vector<ListRow>& rows) {
  const std::vector<KernelStats> all = Sorted(unsorted);
  for (auto stats = all.begin(); stats != all.end();) {
    const int32_t rank = stats->rank;
    Packer packer(kStatsList, rank, 0, rows);
    for (; stats != all.end() && stats->rank == rank; ++stats) {
      const Timing& timing = stats->timing;
      packer.Open();
      packer.AddAll(stats->kernel, timing.run_count, timing.total_ns, timing.min_ns, timing.max_ns);
      packer.Close();
      packer.EndItem();
    }
    packer.Finish();
  }
}

void PackRecords(std::span<const FusionRecord> records, int64_t first_id,
                 std::vector<ListRow>& rows) {
  Packer packer(kRecordList, 0, first_id, rows);
  for (const FusionRecord& record : records) {
    const auto& [input, output, weight, workspace, total] = record.memory;
    packer.Open();
    packer.AddAll(record.kernel, record.rank, record.level, std::string_view(record.type),
                  record.thread, record.tick, record.time_ns, record.model_id, input, output,
                  weight, workspace, total);
    packer.Close();
    packer.EndItem();
  }
  packer.Finish();
}

// Reads what Packer or SQLite writes, which has no white space. After an error all is empty.
class Unpacker {
 public:
  Unpacker(std::string_view text, size_t node_count) : text_(text), node_count_(node_count) {}

  bool is_finished() const { return ok_ && text_.empty(); }

  // Calls `read` for each element of an array.
  void ForEach(const auto& read) {
    Require(Take('['));
    while (ok_ && !Take(']')) read();
    Take(',');
  }

  // Calls `read` for all elements of each array in an array.
  void ForEachItem(const auto& read) {
    ForEach([&] {
      Require(Take('['));
      read();
      Require(Take(']'));
      Take(',');
    });
  }

  template <std::integral Number = int64_t>
  Number Int() {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), number);
    text_.remove_prefix(end - text_.data());
    Require(error == std::errc());
    Take(',');
    return static_cast<Number>(number);
  }

  std::optional<uint32_t> OptionalInt() {
    constexpr std::string_view kNull = "null,";
    if (!text_.starts_with(kNull)) return Int<uint32_t>();
    text_.remove_prefix(kNull.size());
    return std::nullopt;
  }

  std::optional<NodeId> Node() {
    const auto id = Int<uint64_t>();
    Require(id < node_count_);
    return ok_ ? std::optional<NodeId>(id) : std::nullopt;
  }

  std::string String() {
    parser::json::Cursor json(text_);
    std::string text = json.String();
    text_.remove_prefix(json.position());
    Require(json.ok() && Take(','));
    return text;
  }

 private:
  bool Take(char punctuation) {
    if (!text_.starts_with(punctuation)) return false;
    text_.remove_prefix(1);
    return true;
  }

  void Require(bool condition) {
    if (condition) return;
    ok_ = false;
    text_ = {};
  }

  std::string_view text_;
  const size_t node_count_;
  bool ok_ = true;
};

void UnpackSteps(Unpacker& in, trace::Graph& graph) {
  in.Int();
  const NodeId to = in.Node().value_or(0);
  const std::string pass = in.String();
  const auto evidence = in.Int<bool>() ? trace::Evidence::kInferred : trace::Evidence::kRecorded;
  in.ForEach([&] {
    if (const std::optional<NodeId> from = in.Node()) graph.AddStep({*from, to, pass, evidence});
  });
}

FusionRecord UnpackRecord(Unpacker& in) {
  return {in.Node().value_or(0),
          in.Int<int32_t>(),
          in.Int<int32_t>(),
          in.String(),
          in.Int<uint32_t>(),
          in.Int<uint64_t>(),
          in.Int(),
          in.OptionalInt(),
          {in.Int<uint64_t>(), in.Int<uint64_t>(), in.Int<uint64_t>(), in.Int<uint64_t>(),
           in.Int<uint64_t>()}};
}

}  // namespace

std::vector<ListRow> PackLists(const Run& run, trace::StepId first_step, int64_t first_record) {
  std::vector<ListRow> rows;
  PackSteps(run.graph, first_step, rows);
  PackStats(run.stats, rows);
  PackRecords(run.fusion_records, first_record, rows);
  return rows;
}

bool UnpackList(std::string_view name, int64_t part, std::string_view items, Run& run) {
  Unpacker in(items, run.graph.node_count());
  if (name == kStepList) {
    in.ForEachItem([&] { UnpackSteps(in, run.graph); });
  } else if (name == kStatsList) {
    in.ForEachItem([&] {
      run.stats.push_back({in.Node().value_or(0),
                           static_cast<int32_t>(part),
                           {in.Int(), in.Int(), in.Int(), in.Int()}});
    });
  } else if (name == kRecordList) {
    in.ForEachItem([&] { run.fusion_records.push_back(UnpackRecord(in)); });
  }
  return in.is_finished();
}

}  // namespace opblame::store
