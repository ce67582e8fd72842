#include "parser/msprof/reader.h"

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "parser/msprof/decode/chips.h"
#include "parser/msprof/decode/device_records.h"
#include "parser/msprof/decode/host_records.h"
#include "parser/msprof/join/device_log.h"
#include "parser/msprof/join/fusions.h"
#include "parser/msprof/join/kernels.h"
#include "parser/msprof/join/launches.h"
#include "parser/msprof/join/match.h"

namespace opblame::parser::msprof {
namespace {

// All that a device's folder says by itself.
struct DeviceSide {
  std::string_view folder_name;
  SideInfo info;
  Device device;
  std::vector<Flip> flips;
  Problems problems;
};

absl::StatusOr<bool> HasExpandedIds(const Folder& host, Problems& problems) {
  bool is_expanded = false;
  const absl::Status status =
      FamilyReader<ExpandStreamSpec>(host, problems).ForEach([&](const ExpandStreamSpec& spec) {
        is_expanded = spec.is_expanded;
      });
  if (!status.ok()) return status;
  return is_expanded;
}

absl::StatusOr<DeviceSide> ReadDevice(int id, const Folder& folder, const SideInfo& host,
                                      bool has_expanded_ids) {
  DeviceSide side = {.folder_name = folder.name, .device = {.id = id}};
  side.info = ReadSideFiles(folder, true, side.problems);
  side.device.rank = side.info.rank ? side.info.rank : host.rank;
  if (!side.info.platform_version) side.info.platform_version = host.platform_version;
  const Chip chip = ChipOf(side.info.platform_version);
  if (chip.task_log == TaskLog::kUnsupported) {
    side.problems.Add(
        "unsupported_chip", {folder.name},
        fmt::format("the task log of this {} is not decoded, so it has no times", chip.name));
  } else if (folder.SlicesOf(StarsLog::kFamily).empty()) {
    side.problems.Add("no_device_data", {folder.name},
                      "the device has no task log, so it has no times; the run may have been "
                      "stopped early, or made with --task-time=off");
  } else if (side.info.device_clock) {
    absl::StatusOr<DeviceLog> log =
        ReadDeviceLog({folder, *side.info.device_clock, has_expanded_ids, side.problems});
    if (!log.ok()) return log.status();
    side.device.has_times = true;
    side.device.runs = std::move(log->runs);
    side.flips = std::move(log->flips);
  }
  return side;
}

absl::StatusOr<std::vector<DeviceSide>> ReadDevices(const CaptureFiles& files, const SideInfo& host,
                                                    bool has_expanded_ids) {
  std::vector<DeviceSide> sides;
  for (const auto& [id, folder] : files.devices) {
    absl::StatusOr<DeviceSide> side = ReadDevice(id, folder, host, has_expanded_ids);
    if (!side.ok()) return side.status();
    sides.push_back(*std::move(side));
  }
  return sides;
}

// Returns the host's flips.
absl::StatusOr<std::vector<Flip>> ReadHost(const Folder& folder, const Clock& clock,
                                           Capture& capture) {
  Dictionaries dictionaries(capture.names, capture.problems);
  if (absl::Status status = dictionaries.Load(folder); !status.ok()) return status;
  const HostContext host = {folder, clock, dictionaries, capture};
  absl::StatusOr<Spans> spans = ReadSpans(host);
  if (!spans.ok()) return spans.status();
  absl::StatusOr<ModelIndex> models = ModelIndex::Read(host, std::move(spans->models));
  if (!models.ok()) return models.status();
  if (absl::Status status = ReadFusions(host, *models); !status.ok()) return status;
  absl::StatusOr<std::vector<Flip>> flips = ReadLaunches(host, *spans, *models);
  ExplainKernels(capture);
  return flips;
}

// A device can still hold marks from before collection began.
void DropEarlyRuns(DeviceSide& side, int64_t start_ns) {
  std::vector<TaskRun>& runs = side.device.runs;
  if (!side.info.start_ns || runs.empty() || runs.front().time_ns >= start_ns) return;
  const size_t count = std::erase_if(
      runs, [&](const TaskRun& run) { return run.time_ns + run.duration_ns < start_ns; });
  side.problems.Add("run_before_start", {side.folder_name},
                    "a task ended before collection began, and is left out", count);
}

}  // namespace

absl::StatusOr<Capture> ReadCapture(const CaptureFiles& files) {
  Capture capture = {.name = files.name};
  SideInfo host;
  if (files.host.families.empty()) {
    capture.problems.Add("no_host_data", {files.name},
                         "there is no host/data folder, so no task has a name");
  } else {
    host = ReadSideFiles(files.host, false, capture.problems);
  }
  const absl::StatusOr<bool> has_expanded_ids = HasExpandedIds(files.host, capture.problems);
  if (!has_expanded_ids.ok()) return has_expanded_ids.status();

  auto reading_devices = std::async(std::launch::async | std::launch::deferred,
                                    [&] { return ReadDevices(files, host, *has_expanded_ids); });
  const absl::StatusOr<std::vector<Flip>> flips = ReadHost(files.host, host.host_clock, capture);
  absl::StatusOr<std::vector<DeviceSide>> sides = reading_devices.get();
  if (!flips.ok()) return flips.status();
  if (!sides.ok()) return sides.status();

  capture.host_name = host.host_name;
  capture.chip =
      ChipOf(sides->empty() ? host.platform_version : sides->front().info.platform_version).name;
  capture.start_ns = host.start_ns.value_or(0);
  if (sides->empty()) {
    capture.problems.Add("no_device_data", {files.name},
                         "there is no device_<N> folder, so nothing has a time");
  }
  for (DeviceSide& side : *sides) {
    DropEarlyRuns(side, std::min(capture.start_ns, side.info.start_ns.value_or(0)));
    capture.problems.Merge(side.problems);
    if (side.device.has_times) {
      MatchRuns({side.folder_name, *flips, side.flips, side.info.driver_reports_flips}, capture,
                side.device);
    }
    capture.devices.push_back(std::move(side.device));
  }
  return capture;
}

}  // namespace opblame::parser::msprof
