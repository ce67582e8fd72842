// Where runs are kept.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "service/run/run.h"

namespace opblame::store {

// A stored run at a glance.
struct RunInfo {
  std::string name;
  std::string format;
  std::string import_time;  // RFC 3339, in UTC.
  int32_t rank_count = 0;
  int64_t kernel_count = 0;
  int64_t fusion_count = 0;
  int64_t total_ns = 0;
  int64_t problem_count = 0;
};

struct StoredRun {
  RunInfo info;
  Run run;
};

// Threads and processes may use one store at once. A name that it lacks is NOT_FOUND.
class Store {
 public:
  virtual ~Store() = default;

  // Makes sure that the store can be written to, creating it if need be.
  virtual absl::Status Prepare() = 0;

  // Keeps all of `run` durably, or nothing. A name in use is ALREADY_EXISTS, unless `replace`.
  virtual absl::StatusOr<RunInfo> Put(std::string_view name, const Run& run, bool replace) = 0;

  virtual absl::StatusOr<StoredRun> Get(std::string_view name) = 0;

  // Up to `limit` runs whose names come after `after`, in byte order.
  virtual absl::StatusOr<std::vector<RunInfo>> List(std::string_view after, int64_t limit) = 0;

  virtual absl::Status Delete(std::string_view name) = 0;
};

// The store at `location`, an SQLite file. Nothing is touched until it is used, and only writing
// creates it. An empty location means opblame/runs.db in the user's data folder.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(std::string_view location);

// What a store says of `run` if it is imported now.
RunInfo Summarize(std::string_view name, const Run& run);

}  // namespace opblame::store
