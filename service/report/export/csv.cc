// The CSV export, and its simpler tables.
#include <algorithm>
#include <atomic>
#include <future>
#include <iterator>
#include <optional>

#include <fmt/format.h>

#include "service/report/export/csv_table.h"
#include "service/report/export/export.h"
#include "service/report/export/tasks.h"

namespace opblame::exporting {
namespace {

// A row for each fusion, where the vendor has one for every eight of its operators.
absl::Status WriteFusionOp(const msprof::Capture& capture, const Sink& sink) {
  CsvTable table(
      capture, sink, "fusion_op",
      "Device_id,Model Name,Model ID,Fusion Op,Original Ops,Memory Input(KB),Memory Output(KB),"
      "Memory Weight(KB),Memory Workspace(KB),Memory Total(KB)",
      capture.fusions.size());
  for (const msprof::Fusion& fusion : capture.fusions) {
    std::vector<std::string_view> originals;
    for (const msprof::NameId name : capture.OriginalsOf(fusion))
      originals.push_back(capture.names[name]);
    const msprof::NameId model_name =
        fusion.model == msprof::kNone ? 0 : capture.models[fusion.model].name;
    TextFile& row = table.Row();
    row << "host," << (model_name == 0 ? "" : Cell(capture.names[model_name])) << ','
        << JoinedRun::ModelIdOf(capture, fusion.model) << ',' << Cell(capture.names[fusion.name])
        << ',' << Cell(fmt::to_string(fmt::join(originals, ";")));
    const auto [input, output, weight, workspace, total] = fusion.memory.Unwrapped();
    for (const uint64_t bytes : {input, output, weight, workspace, total}) {
      row << ',' << fmt::to_string(static_cast<double>(bytes) / 1024)
          << (bytes % 1024 == 0 ? ".0" : "");
    }
    row << '\n';
  }
  return table.Close();
}

// The runs that task_time lists. A mixed kernel is listed once, as its subtask.
class TaskRows {
 public:
  explicit TaskRows(const msprof::Capture& capture) : capture_(capture) {}

  bool Next() {
    for (; device_ < capture_.devices.size(); ++device_, next_run_ = 0) {
      while (next_run_ < device().runs.size()) {
        const msprof::Launch& launch = JoinedRun(capture_, device().runs[next_run_++]).launch;
        if (launch.kind != msprof::LaunchKind::kParent || launch.kernel == msprof::kNone)
          return true;
      }
    }
    return false;
  }

  const msprof::Device& device() const { return capture_.devices[device_]; }
  JoinedRun run() const { return {capture_, device().runs[next_run_ - 1]}; }

 private:
  const msprof::Capture& capture_;
  size_t device_ = 0;
  size_t next_run_ = 0;
};

class TaskWriter {
 public:
  explicit TaskWriter(const msprof::Capture& capture) : cells_(capture.names) {}

  static std::string Heading() {
    return "Device_id,kernel_name,kernel_type,stream_id,task_id,task_time(us),task_start(us),"
           "task_stop(us)";
  }

  void Write(const TaskRows& rows, TextFile& row) {
    const auto& [capture, run, launch, detail] = rows.run();
    std::string_view type = enums_.TaskType(detail.task_type);
    if (type.empty())
      type = run.launch == msprof::kNone ? enums_.DeviceType(run) : cells_[launch.runtime_type];
    row << rows.device().id << ',' << cells_[launch.binary_name] << ',' << type << ',' << run.stream
        << ',' << run.id << ',' << Micros{run.duration_ns} << ',' << Micros{run.time_ns} << "\t,"
        << Micros{run.end_ns()} << "\t\n";
  }

 private:
  const EnumNames enums_;
  NameCells cells_;
};

// The end of the last step that was over before this one's forward pass began.
std::optional<int64_t> PreviousEnd(const std::vector<msprof::Step>& steps,
                                   const msprof::Step& step) {
  if (!step.forward_start_ns) return std::nullopt;
  const auto later =
      std::ranges::lower_bound(steps, *step.forward_start_ns, {}, &msprof::Step::end_ns);
  return later == steps.begin() ? std::nullopt : std::optional((later - 1)->end_ns);
}

absl::Status WriteStepTrace(const msprof::Capture& capture, const Sink& sink) {
  size_t row_count = 0;
  for (const msprof::Device& device : capture.devices) row_count += device.events.steps.size();
  CsvTable table(
      capture, sink, "step_trace",
      "Device_id,Iteration ID,FP Start(us),BP End(us),Iteration End(us),Iteration Time(us),"
      "FP to BP Time(us),Iteration Refresh(us),Data Aug Bound(us),Model ID",
      row_count);
  for (const msprof::Device& device : capture.devices) {
    for (const msprof::Step& step : device.events.steps) {
      TextFile& row = table.Row();
      row << device.id << ',' << step.iteration;
      for (const std::optional<int64_t> time_ns :
           {step.forward_start_ns, step.backward_end_ns, std::optional(step.end_ns)}) {
        time_ns ? row << ',' << Micros{*time_ns} << '\t' : row << ",N/A";
      }
      const auto write_span = [&](std::optional<int64_t> from, std::optional<int64_t> to) {
        from&& to ? row << ',' << Micros{*to - *from} : row << ",N/A";
      };
      write_span(step.start_ns, step.end_ns);
      write_span(step.forward_start_ns, step.backward_end_ns);
      write_span(step.backward_end_ns, step.end_ns);
      write_span(PreviousEnd(device.events.steps, step), step.forward_start_ns);
      row << ',' << step.model_id << '\n';
    }
  }
  return table.Close();
}

}  // namespace

absl::Status WriteCsv(const msprof::Capture& capture, const Sink& sink) {
  constexpr auto kBeside = std::launch::async | std::launch::deferred;
  auto task_jobs = std::async(kBeside, [&] {
    return JobsBySlice<TaskWriter>(capture, sink, "task_time", TaskRows(capture));
  });
  // The longest come first, so that the two threads end together.
  std::vector<CsvJob> jobs = OpSummaryJobs(capture, sink);
  std::ranges::move(task_jobs.get(), std::back_inserter(jobs));
  for (const auto write : {WriteFusionOp, WriteApiStatistic, WriteOpStatistic, WriteStepTrace})
    jobs.emplace_back([&, write] { return write(capture, sink); });

  std::atomic<size_t> next_job = 0;
  const auto work = [&] {
    absl::Status status;
    for (size_t i = 0; status.ok() && (i = next_job++) < jobs.size();) status = jobs[i]();
    next_job = jobs.size();  // After a failure, the other thread starts no more either.
    return status;
  };
  auto other = std::async(kBeside, work);
  absl::Status status = work();
  status.Update(other.get());
  return status;
}

}  // namespace opblame::exporting
