// What the exports call a run on a device.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "parser/msprof/capture.h"

namespace opblame::exporting {

namespace msprof = parser::msprof;

// NameOf() for every number that a byte can hold, so that it costs nothing by the row.
class EnumNames {
 public:
  EnumNames();

  // The graph engine's. Empty for kNone.
  std::string_view TaskType(uint32_t number) const {
    return number < task_types_.size() ? task_types_[number] : std::string_view();
  }
  std::string_view DeviceType(const msprof::TaskRun& run) const {
    return (run.context == msprof::kNoContext ? sqe_types_ : subtask_types_)[run.device_type];
  }

 private:
  std::vector<std::string> task_types_, sqe_types_, subtask_types_;
};

// A run with its launch. One whose launch is not recorded has a blank one, of kind kOther.
struct JoinedRun {
  static constexpr msprof::Launch kNoLaunch = {};
  static constexpr msprof::LaunchDetail kNoDetail = {};

  JoinedRun(const msprof::Capture& whole, const msprof::TaskRun& task_run)
      : capture(whole),
        run(task_run),
        launch(run.launch == msprof::kNone ? kNoLaunch : whole.launches[run.launch]),
        detail(run.launch == msprof::kNone ? kNoDetail : whole.events.launches[run.launch]) {}

  // The vendor's numbers, with 4294967295 for none.
  uint32_t model_id() const { return ModelIdOf(capture, launch.model); }
  uint32_t context_id() const {
    return run.context == msprof::kNoContext ? msprof::kNone : run.context;
  }

  // The runtime's type; or the device's, for a subtask and where there is no launch.
  std::string_view RuntimeType(const EnumNames& names) const;

  // Whether op_summary lists it.
  bool IsOperator() const {
    return launch.kind == msprof::LaunchKind::kCompute ||
           (launch.kind == msprof::LaunchKind::kCommunication &&
            capture.names[detail.op_name].ends_with("AivKernel"));
  }

  static uint32_t ModelIdOf(const msprof::Capture& capture, uint32_t model) {
    return model == msprof::kNone ? msprof::kNone : capture.models[model].id;
  }

  const msprof::Capture& capture;
  const msprof::TaskRun& run;
  const msprof::Launch& launch;
  const msprof::LaunchDetail& detail;
};

// Whether the call is exported: one that ended before collection began is not, unless it is part of
// loading a model.
bool IsCollected(const msprof::Capture& capture, const msprof::ApiCall& call);

}  // namespace opblame::exporting
