// op_summary.csv: a row for each run of an operator.
#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "parser/msprof/enums.h"
#include "service/export/counter_columns.h"
#include "service/export/csv_table.h"
#include "service/export/tasks.h"

namespace opblame::exporting {
namespace {

using msprof::kNone;

// The columns of the first device that counted anything. A process's devices are set up alike.
CounterColumns ColumnsOf(const msprof::Capture& capture) {
  const auto counting = std::ranges::find_if(
      capture.devices, [](const msprof::Device& device) { return !device.events.counts.empty(); });
  return {capture.chip,
          counting == capture.devices.end() ? msprof::DeviceEvents() : counting->events};
}

size_t CountRows(const msprof::Capture& capture) {
  size_t count = 0;
  for (const msprof::Device& device : capture.devices) {
    count += device.events.collectives.size();
    for (const msprof::TaskRun& run : device.runs)
      count += JoinedRun(capture, run).IsOperator() ? 1 : 0;
  }
  return count;
}

std::string_view Choose(std::optional<bool> flag, std::string_view yes, std::string_view no) {
  return !flag ? kMissing : *flag ? yes : no;
}

class SummaryWriter {
 public:
  SummaryWriter(const msprof::Capture& capture, const Sink& sink)
      : capture_(capture),
        has_subtasks_(capture.chip.task_log == msprof::TaskLog::kStars),
        counters_(ColumnsOf(capture)),
        cells_(capture.names),
        tensor_cells_(capture.events.tensor_lists.size()),
        table_(capture, sink, "op_summary", Heading(), CountRows(capture)) {}

  absl::Status Write() {
    for (const msprof::Device& device : capture_.devices) {
      previous_end_ns_.reset();
      auto collective = device.events.collectives.begin();
      const auto write_collectives_before = [&](int64_t time_ns) {
        for (; collective != device.events.collectives.end() && collective->time_ns < time_ns;
             ++collective) {
          WriteCollective(device, *collective);
        }
      };
      for (size_t i = 0; i < device.runs.size() && table_.ok(); ++i) {
        const JoinedRun joined(capture_, device.runs[i]);
        if (!joined.IsOperator()) continue;
        write_collectives_before(joined.run.time_ns);
        WriteOperator(device, i, joined);
      }
      write_collectives_before(INT64_MAX);
    }
    return table_.Close();
  }

 private:
  std::string Heading() const {
    return fmt::format(
        "Device_id,Model ID,Task ID,Stream ID,Op Name,OP Type,OP State,Task Type,Task Start "
        "Time(us),"
        "Task Duration(us),Task Wait Time(us),Block Num,{}HF32 Eligible,Input Shapes,Input Data "
        "Types,"
        "Input Formats,Output Shapes,Output Data Types,Output Formats{}{}{}",
        has_subtasks_ ? "Mix Block Num," : "", has_subtasks_ ? ",Context ID" : "",
        counters_.names().empty() ? "" : ",", fmt::join(counters_.names(), ","));
  }

  void WriteOperator(const msprof::Device& device, size_t index, const JoinedRun& joined) {
    const auto& [capture, run, launch, detail] = joined;
    const std::string_view task_type = enums_.TaskType(detail.task_type);
    TextFile& row = table_.Row();
    row << device.id << ',' << joined.model_id() << ',' << run.id << ',' << run.stream << ','
        << cells_[detail.op_name] << ',' << cells_[detail.op_type] << ','
        << Choose(detail.is_static, "static", "dynamic") << ','
        << (task_type.empty() ? kMissing : task_type);
    WriteTimes(row, run.time_ns, run.duration_ns);
    row << ',' << detail.block_count;
    if (has_subtasks_) row << ',' << detail.mix_block_count;
    row << ',' << Choose(detail.is_hf32, "YES", "NO") << TensorCells(detail.tensors);
    if (has_subtasks_ && run.context == msprof::kNoContext) row << ",N/A";
    if (run.context != msprof::kNoContext) row << ',' << run.context;
    if (!counters_.Compute(device, index, detail, values_))
      WriteMissing(row, counters_.names().size());
    for (const double value : values_) row << ',' << Rounded{value};
    row << '\n';
  }

  void WriteCollective(const msprof::Device& device, const msprof::CollectiveRun& run) {
    const msprof::Collective& collective = capture_.events.collectives[run.collective];
    TextFile& row = table_.Row();
    row << device.id << ',' << JoinedRun::ModelIdOf(capture_, collective.model) << ",N/A,N/A,"
        << Cell(run.name) << ',' << cells_[collective.op_type] << ",N/A,COMMUNICATION";
    WriteTimes(row, run.time_ns, run.duration_ns);
    row << ",0";
    WriteMissing(row, (has_subtasks_ ? 9 : 7) + counters_.names().size());
    row << '\n';
  }

  // The tab keeps a spreadsheet from rounding the time.
  void WriteTimes(TextFile& row, int64_t time_ns, int64_t duration_ns) {
    row << ',' << Micros{time_ns} << "\t," << Micros{duration_ns} << ',';
    if (previous_end_ns_) {
      row << Micros{std::max<int64_t>(0, time_ns - *previous_end_ns_)} << "000";
    } else {
      row << '0';
    }
    previous_end_ns_ = time_ns + duration_ns;
  }

  static void WriteMissing(TextFile& row, size_t count) {
    while (count-- > 0) row << ",N/A";
  }

  std::string_view TensorCells(uint32_t list) {
    if (list == kNone) return ",N/A,N/A,N/A,N/A,N/A,N/A";
    std::string& cells = tensor_cells_[list];
    if (!cells.empty()) return cells;
    for (const bool outputs : {false, true}) {
      const auto text = msprof::DescribeTensors(capture_.events.tensor_lists[list], outputs);
      // Shapes keep a pair of quotes once read, as the vendor's do.
      cells +=
          text ? fmt::format(R"(,"""{}""",{},{})", text->shapes, text->data_types, text->formats)
               : ",N/A,N/A,N/A";
    }
    return cells;
  }

  const msprof::Capture& capture_;
  const bool has_subtasks_;
  const CounterColumns counters_;
  const EnumNames enums_;
  NameCells cells_;
  std::vector<std::string> tensor_cells_;
  CsvTable table_;
  std::optional<int64_t> previous_end_ns_;
  std::vector<double> values_;
};

}  // namespace

absl::Status WriteOpSummary(const msprof::Capture& capture, const Sink& sink) {
  return SummaryWriter(capture, sink).Write();
}

}  // namespace opblame::exporting
