#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "parser/io/spool.h"
#include "parser/msprof/enums.h"
#include "service/report/export/counter_columns.h"
#include "service/report/export/database_schema.h"
#include "service/report/export/export.h"
#include "service/report/export/tasks.h"
#include "service/report/export/text_file.h"
#include "service/status_macros.h"
#include "service/store/sqlite.h"

namespace opblame::exporting {
namespace {

using msprof::Enum;
using msprof::kNone;
using store::sql::Inserter;
using store::sqlite::Database;

constexpr std::pair<const char*, Enum> kEnumTables[] = {
    {"ENUM_API_TYPE", Enum::kLevel},
    {"ENUM_HCCL_DATA_TYPE", Enum::kCollectiveDataType},
    {"ENUM_HCCL_LINK_TYPE", Enum::kLinkType},
    {"ENUM_HCCL_RDMA_TYPE", Enum::kRdmaType},
    {"ENUM_HCCL_TRANSPORT_TYPE", Enum::kTransportType},
    {"ENUM_MEMCPY_OPERATION", Enum::kCopyDirection},
};

// The database's enumerations have 16 bits, so INVALID_TYPE is 65535 there.
uint16_t Narrow(uint32_t number) { return std::min<uint32_t>(number, UINT16_MAX); }

int64_t ConnectionOf(uint32_t call) { return call == kNone ? -1 : int64_t{call}; }

class DatabaseWriter {
 public:
  DatabaseWriter(const msprof::Capture& capture, Database& database)
      : capture_(capture),
        database_(database),
        tensor_ids_(capture.events.tensor_lists.size()),
        next_unlaunched_id_(capture.launches.size()),
        end_ns_(capture.start_ns) {}

  absl::Status Write() {
    RETURN_IF_ERROR(database_.Script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"));
    RETURN_IF_ERROR(database_.Script(kDatabaseSchema));
    RETURN_IF_ERROR(WriteEnums());
    RETURN_IF_ERROR(WriteCalls());
    RETURN_IF_ERROR(WriteLaunches());
    RETURN_IF_ERROR(WriteFusions());
    for (const msprof::Device& device : capture_.devices) {
      RETURN_IF_ERROR(
          database_.Query("INSERT INTO NPU_INFO VALUES (?, ?)", {device.id, capture_.chip.name}));
      RETURN_IF_ERROR(database_.Query("INSERT INTO RANK_DEVICE_MAP VALUES (?, ?)",
                                      {device.rank.value_or(-1), device.id}));
      RETURN_IF_ERROR(WriteRuns(device));
      RETURN_IF_ERROR(WriteCollectives(device));
    }
    RETURN_IF_ERROR(database_.Query("INSERT INTO HOST_INFO VALUES (?, ?)",
                                    {capture_.host_id, capture_.host_name}));
    RETURN_IF_ERROR(database_.Query("INSERT INTO SESSION_TIME_INFO VALUES (?, ?)",
                                    {capture_.start_ns, end_ns_}));
    Inserter strings(database_, "STRING_IDS");
    for (msprof::NameId id = 1; id < strings_.size(); ++id) strings.Add({id - 1, strings_[id]});
    RETURN_IF_ERROR(strings.Finish());
    return database_.Script("COMMIT");
  }

 private:
  // Formats, data types and shapes; of the inputs, and then of the outputs.
  using TensorIds = std::array<uint32_t, 6>;

  uint32_t Id(std::string_view text) { return strings_.Intern(text.empty() ? "N/A" : text) - 1; }
  uint32_t Id(msprof::NameId name) { return Id(capture_.names[name]); }
  uint32_t Id(std::optional<bool> flag, std::string_view yes, std::string_view no) {
    return Id(!flag ? "" : *flag ? yes : no);
  }

  absl::Status WriteEnums() {
    for (const auto& [table, kind] : kEnumTables) {
      RETURN_IF_ERROR(database_.Script(
          fmt::format("CREATE TABLE {} (id INTEGER PRIMARY KEY, name TEXT)", table)));
      Inserter rows(database_, table);
      for (const msprof::EnumValue& value : ValuesOf(kind))
        rows.Add({Narrow(value.number), value.name});
      RETURN_IF_ERROR(rows.Finish());
    }
    return absl::OkStatus();
  }

  absl::Status WriteCalls() {
    Inserter rows(database_, "CANN_API");
    for (uint32_t i = 0; i < capture_.events.calls.size(); ++i) {
      const msprof::ApiCall& call = capture_.events.calls[i];
      if (!IsCollected(capture_, call)) continue;
      end_ns_ = std::max(end_ns_, call.time_ns + call.duration_ns);
      rows.Add({call.time_ns, call.time_ns + call.duration_ns, call.level,
                uint64_t{capture_.process_id} << 32 | call.thread, i, Id(call.name)});
    }
    return rows.Finish();
  }

  TensorIds IdsOfTensors(uint32_t list) {
    if (list != kNone && tensor_ids_[list]) return *tensor_ids_[list];
    TensorIds ids;
    ids.fill(Id(""));
    if (list == kNone) return ids;
    for (const size_t side : {0, 1}) {
      if (const auto text =
              msprof::DescribeTensors(capture_.events.tensor_lists[list], side == 1)) {
        ids[3 * side] = Id(text->formats);
        ids[3 * side + 1] = Id(text->data_types);
        ids[3 * side + 2] = Id('"' + text->shapes + '"');
      }
    }
    return *(tensor_ids_[list] = ids);
  }

  // A launch's index is the globalTaskId of its runs.
  absl::Status WriteLaunches() {
    Inserter compute(database_, "COMPUTE_TASK_INFO");
    Inserter copies(database_, "MEMCPY_INFO");
    Inserter fused(database_, "FUSION_OP_TASK");
    const uint32_t missing = Id("");
    for (uint32_t i = 0; i < capture_.launches.size(); ++i) {
      const msprof::Launch& launch = capture_.launches[i];
      const msprof::LaunchDetail& detail = capture_.events.launches[i];
      if (detail.copy != kNone) {
        copies.Add({i, capture_.events.copies[detail.copy].bytes,
                    capture_.events.copies[detail.copy].direction});
      }
      if (launch.kind != msprof::LaunchKind::kCompute) continue;
      const TensorIds tensors = IdsOfTensors(detail.tensors);
      compute.Add({Id(detail.op_name), i, detail.block_count, detail.mix_block_count,
                   Id(enums_.TaskType(detail.task_type)), Id(detail.op_type), tensors[0],
                   tensors[1], tensors[2], tensors[3], tensors[4], tensors[5],
                   Id(detail.attributes), Id(detail.is_static, "static", "dynamic"),
                   Id(detail.is_hf32, "YES", "NO"), missing, missing});
      if (const uint32_t fusion = capture_.kernels[launch.kernel].fusion; fusion != kNone)
        fused.Add({i, fusion});
    }
    RETURN_IF_ERROR(compute.Finish());
    RETURN_IF_ERROR(copies.Finish());
    return fused.Finish();
  }

  absl::Status WriteFusions() {
    Inserter fusions(database_, "FUSION_OP");
    Inserter members(database_, "FUSION_OP_MEMBER");
    for (uint32_t i = 0; i < capture_.fusions.size(); ++i) {
      const msprof::Fusion& fusion = capture_.fusions[i];
      const auto [input, output, weight, workspace, total] = fusion.memory.Unwrapped();
      fusions.Add({i, Id(fusion.name), JoinedRun::ModelIdOf(capture_, fusion.model),
                   Id(fusion.model == kNone ? 0 : capture_.models[fusion.model].name), input,
                   output, weight, workspace, total});
      int position = 0;
      for (const msprof::NameId name : capture_.OriginalsOf(fusion))
        members.Add({i, position++, Id(name)});
    }
    RETURN_IF_ERROR(fusions.Finish());
    return members.Finish();
  }

  absl::Status WriteRuns(const msprof::Device& device) {
    Inserter tasks(database_, "TASK");
    Inserter counters(database_, "TASK_PMU_INFO");
    const CounterColumns columns(capture_.chip, device.events);
    // The database has no units in its names, and its times are nanoseconds.
    std::vector<std::pair<uint32_t, double>> ids_and_scales;
    for (const std::string& name : columns.names()) {
      ids_and_scales.emplace_back(Id(absl::StrReplaceAll(name, {{"aicore_time", "aic_total_time"},
                                                                {"aiv_time", "aiv_total_time"},
                                                                {"(us)", ""},
                                                                {"(%)", ""}})),
                                  name.ends_with("(us)") ? 1000 : 1);
    }
    std::vector<double> values;
    for (size_t i = 0; i < device.runs.size(); ++i) {
      const msprof::TaskRun& run = device.runs[i];
      const JoinedRun joined(capture_, run);
      const size_t id = run.launch != kNone ? run.launch : next_unlaunched_id_++;
      end_ns_ = std::max(end_ns_, run.end_ns());
      tasks.Add({run.time_ns, run.end_ns(), device.id, ConnectionOf(joined.detail.call), id,
                 capture_.process_id, Id(joined.RuntimeType(enums_)), joined.context_id(),
                 run.stream, run.id, joined.model_id()});
      columns.Compute(device, i, joined.detail, values);
      for (size_t column = 0; column < values.size(); ++column) {
        counters.Add(
            {id, ids_and_scales[column].first, values[column] * ids_and_scales[column].second});
      }
    }
    RETURN_IF_ERROR(tasks.Finish());
    return counters.Finish();
  }

  absl::Status WriteCollectives(const msprof::Device& device) {
    Inserter operators(database_, "COMMUNICATION_OP");
    Inserter tasks(database_, "COMMUNICATION_TASK_INFO");
    for (const msprof::CollectiveRun& whole : device.events.collectives) {
      const msprof::Collective& collective = capture_.events.collectives[whole.collective];
      const uint32_t name = Id(whole.name);
      operators.Add({name, whole.time_ns, whole.time_ns + whole.duration_ns,
                     ConnectionOf(collective.call), Id(collective.group), ++collective_count_,
                     collective.relays, collective.retries, collective.data_type,
                     Id(collective.algorithm), collective.element_count, Id(collective.op_type),
                     device.id, collective.rank_count});
      for (const uint32_t index : whole.runs) {
        const msprof::TaskRun& run = device.runs[index];
        const msprof::Transfer& transfer =
            capture_.events.transfers[capture_.events.launches[run.launch].transfer];
        const double bytes_per_second =
            run.duration_ns > 0
                ? 1e9 * static_cast<double>(transfer.bytes) / static_cast<double>(run.duration_ns)
                : 0;
        tasks.Add({name, run.launch, Id(transfer.name), transfer.plane, Id(collective.group),
                   transfer.notify_id, Narrow(transfer.rdma_type), transfer.local_rank,
                   transfer.remote_rank, Narrow(transfer.transport_type), transfer.bytes,
                   Narrow(transfer.data_type), Narrow(transfer.link_type), collective_count_,
                   transfer.is_on_main_stream, bytes_per_second});
      }
    }
    RETURN_IF_ERROR(operators.Finish());
    return tasks.Finish();
  }

  const msprof::Capture& capture_;
  Database& database_;
  const EnumNames enums_;
  msprof::Names strings_;
  std::vector<std::optional<TensorIds>> tensor_ids_;
  size_t next_unlaunched_id_;
  int64_t collective_count_ = 0;
  int64_t end_ns_;
};

}  // namespace

absl::Status WriteDatabase(const msprof::Capture& capture, const Sink& sink) {
  parser::Spool spool;
  std::optional<Database> database;
  RETURN_IF_ERROR(spool.Create([&](const std::string& path) -> absl::Status {
    ASSIGN_OR_RETURN(database, Database::Open(path, false));
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(DatabaseWriter(capture, *database).Write());
  database.reset();
  const parser::File file = spool.Cut(StampedName(capture, "msprof", "db"));
  std::string buffer(1 << 20, '\0');
  for (uint64_t offset = 0; offset < file.size(); offset += buffer.size()) {
    ASSIGN_OR_RETURN(const size_t count, file.Read(offset, buffer));
    RETURN_IF_ERROR(sink(file.name(), {buffer.data(), count}));
  }
  return absl::OkStatus();
}

}  // namespace opblame::exporting
