#include "parser/msprof/join/data_movement.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

namespace opblame::parser::msprof {

absl::Status DataMovement::Read() {
  Problems& problems = host_.capture.problems;
  absl::Status status =
      FamilyReader<MemcpyInfo>(host_.folder, problems).ForEach([&](const MemcpyInfo& record) {
        copies_.insert_or_assign({record.thread, record.tick}, record);
      });
  status.Update(
      FamilyReader<HcclOpInfo>(host_.folder, problems).ForEach([&](const HcclOpInfo& record) {
        const uint32_t span = spans_.nodes.Find(record.thread, record.tick);
        if (span == kNone) return;
        Collective& collective = CollectiveOf(span);
        collective.algorithm = host_.dictionaries.Resolve(record.algorithm);
        collective.group = host_.dictionaries.Resolve(record.group);
        collective.group_hash = static_cast<uint64_t>(record.group);
        collective.element_count = record.element_count;
        collective.data_type = record.data_type;
        collective.relays = record.relays;
        collective.retries = record.retries;
      }));
  status.Update(FamilyReader<HcclInfo>(host_.folder, problems).ForEach([&](const HcclInfo& record) {
    const uint32_t span = spans_.communication.Find(record.thread, record.tick);
    const bool has_contexts = !operators_.ContextsOfCommunication(span).empty();
    transfers_[{span, has_contexts ? static_cast<uint16_t>(record.context) : kNoContext}].push_back(
        record);
  }));
  for (auto& [key, records] : transfers_) std::ranges::reverse(records);
  return status;
}

uint32_t DataMovement::AddCopy(const TaskTrack& track) {
  const auto found = copies_.find({track.thread, track.tick});
  if (found == copies_.end()) return kNone;
  MemcpyInfo& rest = found->second;
  const uint64_t bytes =
      rest.size_per_task == 0 ? rest.size : std::min(rest.size, rest.size_per_task);
  rest.size -= bytes;
  events_.copies.push_back({bytes, rest.direction});
  return events_.copies.size() - 1;
}

Collective& DataMovement::CollectiveOf(uint32_t node_span) {
  const auto [entry, is_new] = collectives_.try_emplace(node_span, events_.collectives.size());
  if (is_new) {
    const NodeOperator* op = operators_.First(node_span);
    events_.collectives.push_back(
        {.call = spans_.nodes[node_span].call,
         .name = host_.dictionaries.Resolve(Hash{spans_.nodes[node_span].item}),
         .op_type = op != nullptr ? op->type : 0});
  }
  return events_.collectives[entry->second];
}

uint32_t DataMovement::AddTransfer(const Launch& launch, uint32_t node_span,
                                   uint32_t communication_span) {
  if (node_span == kNone) return kNone;
  Collective& collective = CollectiveOf(node_span);
  collective.model = launch.model;
  Transfer transfer;
  if (auto found = transfers_.find({communication_span, launch.context});
      found != transfers_.end()) {
    const HcclInfo& record = found->second.back();
    transfer = record.transfer;
    transfer.name = host_.dictionaries.Resolve(record.name);
    collective.rank_count = record.rank_count;
    if (collective.group == 0) {
      collective.group = host_.dictionaries.Resolve(record.group);
      collective.group_hash = static_cast<uint64_t>(record.group);
    }
    if (found->second.size() > 1) found->second.pop_back();
  }
  transfer.collective = collectives_[node_span];
  transfer.is_on_main_stream =
      host_.capture.names[spans_.communication[communication_span].type] == "master";
  events_.transfers.push_back(transfer);
  return events_.transfers.size() - 1;
}

void GatherCollectiveRuns(const Capture& capture, Device& device) {
  const Events& events = capture.events;
  if (events.transfers.empty()) return;
  const auto transfer_of = [&](uint32_t run) {
    return events.launches[device.runs[run].launch].transfer;
  };
  // A static graph's tasks run once an iteration. The key is the collective, and the iteration.
  std::map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> groups;
  std::vector<uint32_t> run_counts(events.transfers.size());
  for (uint32_t i = 0; i < device.runs.size(); ++i) {
    if (device.runs[i].launch == kNone || transfer_of(i) == kNone) continue;
    groups[{events.transfers[transfer_of(i)].collective, ++run_counts[transfer_of(i)]}].push_back(
        i);
  }
  std::map<uint64_t, int> counts_by_group;
  for (auto& [key, runs] : groups) {
    const auto [index, iteration] = key;
    const Collective& collective = events.collectives[index];
    int& count = counts_by_group[collective.group_hash];
    if (iteration == 1) ++count;
    const auto is_main = [&](uint32_t run) {
      return events.transfers[transfer_of(run)].is_on_main_stream;
    };
    const bool has_main = std::ranges::any_of(runs, is_main);
    int64_t start_ns = INT64_MAX;
    int64_t end_ns = INT64_MIN;
    for (const uint32_t run : runs) {
      if (has_main && !is_main(run)) continue;
      start_ns = std::min(start_ns, device.runs[run].time_ns);
      end_ns = std::max(end_ns, device.runs[run].end_ns());
    }
    device.events.collectives.push_back(
        {index,
         fmt::format("{}_{:03}_{}_{}", capture.names[collective.name], collective.group_hash % 1000,
                     count - 1, iteration),
         start_ns, end_ns - start_ns, std::move(runs)});
  }
  std::ranges::stable_sort(device.events.collectives, {}, &CollectiveRun::time_ns);
}

}  // namespace opblame::parser::msprof
