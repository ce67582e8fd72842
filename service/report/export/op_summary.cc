// op_summary.csv: a row for each run of an operator.
#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "parser/msprof/enums.h"
#include "service/report/export/counter_columns.h"
#include "service/report/export/csv_table.h"
#include "service/report/export/tasks.h"

namespace opblame::exporting {
namespace {

using msprof::kNone;

// The columns of the first device that counted anything. A process's devices are set up alike.
CounterColumns ColumnsOf(const msprof::Capture& capture) {
  const auto counting = std::ranges::find_if(
      capture.devices, [](const msprof::Device& device) { return !device.events.counts.empty(); });
  if (counting == capture.devices.end()) return {capture.chip, {}};
  return {capture.chip, counting->events};
}

// Each device's operators and collectives, merged by start time.
class SummaryRows {
 public:
  explicit SummaryRows(const msprof::Capture& capture) : capture_(capture) {}

  bool Next() {
    previous_end_ns_ = end_ns_;
    for (; device_ < capture_.devices.size(); ++device_) {
      if (NextOfDevice()) return true;
      next_run_ = next_collective_ = 0;
      previous_end_ns_.reset();
    }
    return false;
  }

  const msprof::Device& device() const { return capture_.devices[device_]; }
  std::optional<int64_t> previous_end_ns() const { return previous_end_ns_; }

  // Null for an operator's row, which is that of the device's run with `run_index()`.
  const msprof::CollectiveRun* collective() const { return collective_; }
  size_t run_index() const { return next_run_ - 1; }

 private:
  bool NextOfDevice() {
    const std::vector<msprof::TaskRun>& runs = device().runs;
    const std::vector<msprof::CollectiveRun>& collectives = device().events.collectives;
    while (next_run_ < runs.size() && !JoinedRun(capture_, runs[next_run_]).IsOperator())
      ++next_run_;
    const bool has_run = next_run_ < runs.size();
    collective_ = nullptr;
    if (next_collective_ < collectives.size() &&
        (!has_run || collectives[next_collective_].time_ns < runs[next_run_].time_ns)) {
      collective_ = &collectives[next_collective_++];
      end_ns_ = collective_->time_ns + collective_->duration_ns;
      return true;
    }
    if (has_run) end_ns_ = runs[next_run_++].end_ns();
    return has_run;
  }

  const msprof::Capture& capture_;
  size_t device_ = 0;
  size_t next_run_ = 0;
  size_t next_collective_ = 0;
  const msprof::CollectiveRun* collective_ = nullptr;
  std::optional<int64_t> end_ns_;
  std::optional<int64_t> previous_end_ns_;
};

std::string_view Choose(std::optional<bool> flag, std::string_view yes, std::string_view no) {
  return !flag ? kMissing : *flag ? yes : no;
}

class SummaryWriter {
 public:
  explicit SummaryWriter(const msprof::Capture& capture)
      : capture_(capture),
        has_subtasks_(capture.chip.task_log == msprof::TaskLog::kStars),
        counters_(ColumnsOf(capture)),
        cells_(capture.names),
        tensor_cells_(capture.events.tensor_lists.size()) {}

  std::string Heading() const {
    return fmt::format(
        "Device_id,Model ID,Task ID,Stream ID,Op Name,OP Type,OP State,Task Type,"
        "Task Start Time(us),Task Duration(us),Task Wait Time(us),Block Num,{}HF32 Eligible,"
        "Input Shapes,Input Data Types,Input Formats,"
        "Output Shapes,Output Data Types,Output Formats{}{}{}",
        has_subtasks_ ? "Mix Block Num," : "", has_subtasks_ ? ",Context ID" : "",
        counters_.names().empty() ? "" : ",", fmt::join(counters_.names(), ","));
  }

  void Write(const SummaryRows& rows, TextFile& row) {
    rows.collective() == nullptr ? WriteOperator(rows, row) : WriteCollective(rows, row);
  }

 private:
  void WriteOperator(const SummaryRows& rows, TextFile& row) {
    const msprof::Device& device = rows.device();
    const JoinedRun joined(capture_, device.runs[rows.run_index()]);
    const auto& [capture, run, launch, detail] = joined;
    const std::string_view task_type = enums_.TaskType(detail.task_type);
    row << device.id << ',' << joined.model_id() << ',' << run.id << ',' << run.stream << ','
        << cells_[detail.op_name] << ',' << cells_[detail.op_type] << ','
        << Choose(detail.is_static, "static", "dynamic") << ','
        << (task_type.empty() ? kMissing : task_type);
    WriteTimes(row, run.time_ns, run.duration_ns, rows.previous_end_ns());
    row << ',' << detail.block_count;
    if (has_subtasks_) row << ',' << detail.mix_block_count;
    row << ',' << Choose(detail.is_hf32, "YES", "NO") << TensorCells(detail.tensors);
    if (has_subtasks_ && run.context == msprof::kNoContext) row << ",N/A";
    if (run.context != msprof::kNoContext) row << ',' << run.context;
    if (!counters_.Compute(device, rows.run_index(), detail, values_))
      WriteMissing(row, counters_.names().size());
    row.WriteCells(values_);
    row << '\n';
  }

  void WriteCollective(const SummaryRows& rows, TextFile& row) {
    const msprof::CollectiveRun& run = *rows.collective();
    const msprof::Collective& collective = capture_.events.collectives[run.collective];
    row << rows.device().id << ',' << JoinedRun::ModelIdOf(capture_, collective.model)
        << ",N/A,N/A," << Cell(run.name) << ',' << cells_[collective.op_type]
        << ",N/A,COMMUNICATION";
    WriteTimes(row, run.time_ns, run.duration_ns, rows.previous_end_ns());
    row << ",0";
    WriteMissing(row, (has_subtasks_ ? 9 : 7) + counters_.names().size());
    row << '\n';
  }

  // The tab keeps a spreadsheet from rounding the time.
  static void WriteTimes(TextFile& row, int64_t time_ns, int64_t duration_ns,
                         std::optional<int64_t> previous_end_ns) {
    row << ',' << Micros{time_ns} << "\t," << Micros{duration_ns} << ',';
    if (previous_end_ns) {
      row << Micros{std::max<int64_t>(0, time_ns - *previous_end_ns)} << "000";
    } else {
      row << '0';
    }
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
  std::vector<double> values_;
};

}  // namespace

std::vector<CsvJob> OpSummaryJobs(const msprof::Capture& capture, const Sink& sink) {
  return JobsBySlice<SummaryWriter>(capture, sink, "op_summary", SummaryRows(capture));
}

}  // namespace opblame::exporting
