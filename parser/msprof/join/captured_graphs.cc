#include "parser/msprof/join/captured_graphs.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "parser/msprof/decode/detail_records.h"

namespace opblame::parser::msprof {

absl::Status CapturedGraphs::Read() {
  absl::Status status = FamilyReader<CaptureStreamInfo>(host_.folder, host_.capture.problems)
                            .ForEach([&](const CaptureStreamInfo& record) {
                              stream_models_[{record.device, record.stream}][record.tick] =
                                  record.is_destroyed ? kNone : ModelWithId(record.model_id);
                            });
  // An operator can have several records. Its list is made once, since each that is made is kept.
  std::map<NodeOperator*, std::vector<Tensor>> tensors;
  status.Update(ForEachCaptureOp(
      host_.folder, host_.capture.problems, [&](const CaptureOpInfo& record, Place) {
        Operator& described = operators_[{record.device, record.stream, record.task}][record.tick];
        described.model = ModelWithId(record.model_id);
        NodeOperator& op = described.op;
        op.name = host_.dictionaries.Resolve(record.name);
        op.type = host_.dictionaries.Resolve(record.op_type);
        op.task_type = record.task_type;
        op.block_count = record.block_count;
        op.mix_ratio = record.mix_ratio;
        op.is_static = true;
        op.is_hf32 = record.is_hf32;
        if (!host_.wants_events) return;
        op.attributes = host_.dictionaries.Resolve(record.attributes);
        std::ranges::copy(record.tensors, std::back_inserter(tensors[&op]));
      }));
  for (const auto& [op, list] : tensors) op->tensors = host_.tensor_lists.Extend(kNone, list);
  return status;
}

uint32_t CapturedGraphs::ModelWithId(uint32_t id) {
  if (id == kNone) return kNone;
  const auto [entry, is_new] = models_.try_emplace(id, host_.capture.models.size());
  if (is_new) host_.capture.models.push_back({id});
  return entry->second;
}

uint32_t CapturedGraphs::ModelOf(const TaskTrack& track) const {
  const auto stream = stream_models_.find({track.device, track.stream});
  if (stream == stream_models_.end()) return kNone;
  const auto later = stream->second.upper_bound(track.tick);
  return later == stream->second.begin() ? kNone : std::prev(later)->second;
}

const CapturedGraphs::Operator* CapturedGraphs::OperatorOf(const TaskTrack& track) const {
  const auto task = operators_.find({track.device, track.stream, track.task});
  if (task == operators_.end()) return nullptr;
  auto nearest = task->second.lower_bound(track.tick);
  if (nearest == task->second.end() ||
      (nearest != task->second.begin() &&
       track.tick - std::prev(nearest)->first < nearest->first - track.tick)) {
    --nearest;
  }
  return &nearest->second;
}

}  // namespace opblame::parser::msprof
