#include "service/export/tasks.h"

#include "parser/msprof/enums.h"

namespace opblame::exporting {
namespace {

constexpr msprof::Launch kNoLaunch;
constexpr msprof::LaunchDetail kNoDetail;

}  // namespace

EnumNames::EnumNames() {
  for (uint32_t number = 0; number <= UINT8_MAX; ++number) {
    task_types_.push_back(NameOf(msprof::Enum::kTaskType, number));
    sqe_types_.push_back(NameOf(msprof::Enum::kSqeType, number));
    subtask_types_.push_back(NameOf(msprof::Enum::kSubtaskType, number));
  }
}

JoinedRun::JoinedRun(const msprof::Capture& whole, const msprof::TaskRun& task_run)
    : capture(whole),
      run(task_run),
      launch(run.launch == msprof::kNone ? kNoLaunch : whole.launches[run.launch]),
      detail(run.launch == msprof::kNone ? kNoDetail : whole.events.launches[run.launch]) {}

std::string_view JoinedRun::RuntimeType(const EnumNames& names) const {
  return run.launch == msprof::kNone || run.context != msprof::kNoContext
             ? names.DeviceType(run)
             : capture.names[launch.runtime_type];
}

bool JoinedRun::IsOperator() const {
  return launch.kind == msprof::LaunchKind::kCompute ||
         (launch.kind == msprof::LaunchKind::kCommunication &&
          capture.names[detail.op_name].ends_with("AivKernel"));
}

bool IsCollected(const msprof::Capture& capture, const msprof::ApiCall& call) {
  // Only a load's calls are kept by the runtime and reported late, and they are at these levels.
  return call.time_ns + call.duration_ns >= capture.start_ns || call.level == msprof::kModelLevel ||
         call.level == msprof::kNodeLevel || call.level == msprof::kCommunicationLevel;
}

}  // namespace opblame::exporting
