#include "parser/msprof/join/node_operators.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "parser/msprof/decode/detail_records.h"
#include "parser/msprof/enums.h"
#include "parser/msprof/join/columns.h"

namespace opblame::parser::msprof {

absl::Status NodeOperators::Read() {
  FillColumn(first_, spans_.nodes.size(), kNone);
  absl::Status status = ReadBasics();
  status.Update(ReadContexts());
  if (host_.wants_events) {
    status.Update(ReadTensors());
    status.Update(ReadAttributes());
  }
  return status;
}

uint32_t NodeOperators::SpanWithOperators(uint32_t span) const {
  while (span != kNone && first_[span] == kNone) span = spans_.nodes[span].parent;
  return span;
}

const NodeOperator* NodeOperators::First(uint32_t span) const {
  span = SpanWithOperators(span);
  return span == kNone ? nullptr : At(first_[span]);
}

void NodeOperators::Advance(uint32_t span) {
  uint32_t& first = first_[SpanWithOperators(span)];
  if (operators_[first].next != kNone) first = operators_[first].next;
}

std::span<const uint16_t> NodeOperators::ContextsOf(const NodeOperator& op) const {
  return op.contexts == kNone ? std::span<const uint16_t>() : contexts_[op.contexts];
}

std::span<const uint16_t> NodeOperators::ContextsOfCommunication(uint32_t span) const {
  const auto found = communication_contexts_.find(span);
  return found == communication_contexts_.end() ? std::span<const uint16_t>() : found->second;
}

NodeOperator* NodeOperators::Find(uint32_t span, NameId name) {
  if (first_[span] == kNone) return nullptr;
  if (operators_[first_[span]].name == name) return &operators_[first_[span]];
  const auto later = later_by_name_.find({span, name});
  return later == later_by_name_.end() ? nullptr : &operators_[later->second];
}

NodeOperator& NodeOperators::Append(uint32_t span, NameId name) {
  const uint32_t index = operators_.size();
  if (first_[span] == kNone) {
    first_[span] = index;
  } else {
    uint32_t& last = last_.try_emplace(span, first_[span]).first->second;
    operators_[std::exchange(last, index)].next = index;
    later_by_name_[{span, name}] = index;
  }
  return operators_.emplace_back(NodeOperator{.name = name});
}

// The operator that a record adds to. Null if no call holds the record.
NodeOperator* NodeOperators::OwnerOf(uint32_t thread, uint64_t tick, Hash name) {
  const uint32_t innermost = spans_.nodes.Find(thread, tick);
  if (innermost == kNone) return nullptr;
  const NameId id = host_.dictionaries.Resolve(name);
  for (uint32_t span = innermost; span != kNone; span = spans_.nodes[span].parent) {
    if (NodeOperator* named = Find(span, id)) return named;
  }
  // Some producers leave the name out where a call has only one operator.
  const uint32_t first = first_[innermost];
  if (first != kNone && operators_[first].next == kNone) return &operators_[first];
  return &Append(innermost,
                 id != 0 ? id : host_.dictionaries.Resolve(Hash{spans_.nodes[innermost].item}));
}

absl::Status NodeOperators::ReadBasics() {
  FamilyReader<NodeBasicInfo> reader(host_.folder, host_.capture.problems);
  ReserveColumn(operators_, reader.capacity());
  return reader.ForEach([&](const NodeBasicInfo& record) {
    const uint32_t span = spans_.nodes.Find(record.thread, record.tick);
    if (span == kNone) {
      return host_.capture.problems.Add("orphan_record", reader.place(),
                                        "an operator is described, but its launch is not recorded");
    }
    if (record.task_type == kFftsPlusTask) return;  // The graph of subtasks, not one of them.
    const NameId name = host_.dictionaries.Resolve(record.name);
    NodeOperator* op = Find(span, name);
    if (op == nullptr) op = &Append(span, name);
    op->type = host_.dictionaries.Resolve(record.op_type);
    op->task_type = record.task_type;
    op->block_count = record.block_count;
    op->mix_ratio = record.mix_ratio;
    op->is_static = reader.is_unaging();
    op->is_hf32 = record.is_hf32;
  });
}

absl::Status NodeOperators::ReadContexts() {
  FamilyReader<ContextIdInfo> reader(host_.folder, host_.capture.problems);
  return reader.ForEach([&](const ContextIdInfo& record) {
    const std::span<const uint32_t> ids = record.ids.items();
    const bool is_range = record.level == kCommunicationLevel;
    if (record.ids.overflows() || (is_range && ids.size() != 2) ||
        std::ranges::any_of(ids, [](uint32_t id) { return id >= kNoContext; })) {
      return host_.capture.problems.Add("bad_record", reader.place(),
                                        "a record's context ids, or their count, are impossible");
    }
    if (is_range) {
      const uint32_t span = spans_.communication.Find(record.thread, record.tick);
      if (span == kNone || ids[0] > ids[1]) return;
      if (!host_.subtasks.Take(ids[1] - ids[0] + 1, reader.place())) return;
      std::vector<uint16_t>& list = communication_contexts_[span];
      for (uint32_t id = ids[0]; id <= ids[1] && list.size() < kNoContext; ++id) list.push_back(id);
    } else if (NodeOperator* op = OwnerOf(record.thread, record.tick, record.name)) {
      if (op->contexts == kNone) {
        op->contexts = contexts_.size();
        contexts_.emplace_back();
      }
      contexts_[op->contexts].insert(contexts_[op->contexts].end(), ids.begin(), ids.end());
    }
  });
}

absl::Status NodeOperators::ReadTensors() {
  // Each list that is made is kept. So an operator's records, which mostly come in a row, are
  // gathered first, and any that come after another operator's wait until the end.
  uint32_t owner = kNone;
  std::vector<Tensor> gathered;
  std::map<uint32_t, std::vector<Tensor>> late;
  const auto give = [&] {
    if (owner == kNone) return;
    if (operators_[owner].tensors == kNone) {
      operators_[owner].tensors = host_.tensor_lists.Extend(kNone, gathered);
    } else {
      std::ranges::copy(gathered, std::back_inserter(late[owner]));
    }
    gathered.clear();
  };
  FamilyReader<TensorInfo> reader(host_.folder, host_.capture.problems);
  absl::Status status = reader.ForEach([&](const TensorInfo& record) {
    if (record.tensors.overflows()) {
      return host_.capture.problems.Add("bad_record", reader.place(),
                                        "a record claims more tensors than it has room for");
    }
    const NodeOperator* op = OwnerOf(record.thread, record.tick, record.name);
    if (op == nullptr) return;
    if (const uint32_t index = op - operators_.data(); index != owner) {
      give();
      owner = index;
    }
    gathered.insert(gathered.end(), record.tensors.items().begin(), record.tensors.items().end());
  });
  give();
  for (const auto& [index, tensors] : late)
    operators_[index].tensors = host_.tensor_lists.Extend(operators_[index].tensors, tensors);
  return status;
}

absl::Status NodeOperators::ReadAttributes() {
  return FamilyReader<NodeAttrInfo>(host_.folder, host_.capture.problems)
      .ForEach([&](const NodeAttrInfo& record) {
        if (NodeOperator* op = OwnerOf(record.thread, record.tick, record.name)) {
          op->attributes = host_.dictionaries.Resolve(record.text);
        }
      });
}

}  // namespace opblame::parser::msprof
