// Connections that calls take turns with.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "service/store/check.h"
#include "service/store/engine.h"
#include "service/store/sql.h"

namespace opblame::store {

// Each has connections of its own: writers who wait for a lock hold up no reader, and a busy store
// does not look like a lost one.
enum class Use : uint8_t { kReading, kWriting, kProbing };

class Pool {
 public:
  // Dropping it rolls back what was not committed, and gives the connection back.
  using Lease = std::unique_ptr<sql::Connection, std::function<void(sql::Connection*)>>;

  explicit Pool(Engine& engine) : engine_(engine) {}

  // Waits for a free one. Null if there is no store yet, unless it is to `create` one. Those who
  // name the same `run` go one at a time, so that its ranks leave room for other runs.
  absl::StatusOr<Lease> Take(Use use, bool create, const Check& check, std::string_view run = "");

 private:
  absl::Status AwaitTurn(Use use, const std::string& run, const Check& check);
  void EndTurn(Use use, const std::string& run);
  std::unique_ptr<sql::Connection> TakeIdle();
  absl::StatusOr<std::unique_ptr<sql::Connection>> Connect(bool create, const Check& check);

  Engine& engine_;
  std::mutex mutex_;
  std::array<std::condition_variable, 3> turn_ended_;  // By use.
  std::array<int, 3> free_counts_ = {8, 4, 1};
  std::set<std::string> busy_runs_;
  int64_t timeout_count_ = 0;  // Of attempts to connect.
  absl::Status last_timeout_;
  std::vector<std::unique_ptr<sql::Connection>> idle_;
};

}  // namespace opblame::store
