#include "service/report/export/tasks.h"

#include "parser/msprof/enums.h"

namespace opblame::exporting {

EnumNames::EnumNames() {
  for (uint32_t number = 0; number <= UINT8_MAX; ++number) {
    task_types_.push_back(NameOf(msprof::Enum::kTaskType, number));
    sqe_types_.push_back(NameOf(msprof::Enum::kSqeType, number));
    subtask_types_.push_back(NameOf(msprof::Enum::kSubtaskType, number));
  }
}

std::string_view JoinedRun::RuntimeType(const EnumNames& names) const {
  return run.launch == msprof::kNone || run.context != msprof::kNoContext
             ? names.DeviceType(run)
             : capture.names[launch.runtime_type];
}

bool IsCollected(const msprof::Capture& capture, const msprof::ApiCall& call) {
  // Only a load's calls are kept by the runtime and reported late, and they are at these levels.
  return call.time_ns + call.duration_ns >= capture.start_ns || call.level == msprof::kModelLevel ||
         call.level == msprof::kNodeLevel || call.level == msprof::kCommunicationLevel;
}

}  // namespace opblame::exporting
