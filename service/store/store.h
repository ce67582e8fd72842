// Where runs are kept.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "service/ingest/run.h"
#include "service/store/check.h"

namespace opblame::store {

// A stored run at a glance.
struct RunInfo {
  std::string name;
  std::string format;
  std::string import_time;  // Of its last import. RFC 3339, in UTC.
  int32_t rank_count = 0;
  int64_t kernel_count = 0;
  int64_t fusion_count = 0;
  int64_t total_ns = 0;
  int64_t problem_count = 0;
};

struct StoredRun {
  RunInfo info;
  ingest::Run run;
  int64_t version = 0;  // Each import changes it.
};

// What to do if the name is in use.
enum class IfExists : uint8_t {
  kRefuse,  // With ALREADY_EXISTS.
  kReplace,
  // The ranks join that run. Ranks that it has already are ALREADY_EXISTS, unless they are the same
  // again, which changes nothing.
  kAddRanks,
};

struct PutOptions {
  IfExists if_exists = IfExists::kRefuse;
  // If the run was made with this same id, the call is a retry, and changes nothing.
  std::string_view request_id;
};

// Threads and processes may use one store at once. A name that it lacks is NOT_FOUND, a full disk
// RESOURCE_EXHAUSTED, and a lost database UNAVAILABLE; later calls work once the cause is gone.
class Store {
 public:
  virtual ~Store() = default;

  // Makes sure that the store can be reached and is ours, creating it if need be.
  virtual absl::Status Prepare(const Check& check) = 0;

  // Keeps all of `run` durably, or nothing. Returns what then has that name.
  virtual absl::StatusOr<RunInfo> Put(std::string_view name, const ingest::Run& run,
                                      const PutOptions& options, const Check& check) = 0;

  virtual absl::StatusOr<std::shared_ptr<const StoredRun>> Get(std::string_view name,
                                                               const Check& check) = 0;

  // Up to `limit` runs whose names come after `after`, in byte order.
  virtual absl::StatusOr<std::vector<RunInfo>> List(std::string_view after, int64_t limit,
                                                    const Check& check) = 0;

  virtual absl::Status Delete(std::string_view name, const Check& check) = 0;

  // Deletes the runs whose last import was before `time`, and returns their names.
  virtual absl::StatusOr<std::vector<std::string>> DeleteOlderThan(absl::Time time,
                                                                   const Check& check) = 0;
};

// The store at `location`: an SQLite file, or a postgresql:// address. An empty one means
// opblame/runs.db in the user's data folder. Nothing is touched until it is used, and only writing
// creates it. Runs that were read stay in memory, up to about `cache_bytes`.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(std::string_view location,
                                                 uint64_t cache_bytes = 0);

}  // namespace opblame::store
