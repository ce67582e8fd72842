// Ends the calls whose clients neither send nor read. gRPC's blocking calls have no timeout.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <mutex>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace grpc {
class ServerContext;
}

namespace opblame::server {

// Thread-safe.
class IdleClients {
 public:
  explicit IdleClients(absl::Duration limit) : limit_(limit) {}

  // What `transfer`, a read or write of one message, returns; or ABORTED if it took too long.
  absl::StatusOr<bool> Await(grpc::ServerContext& wire, const std::function<bool()>& transfer);

  // To be called often.
  void EndOverdueCalls();

 private:
  struct Wait {
    grpc::ServerContext& wire;
    std::chrono::steady_clock::time_point start;
    absl::Status status;
  };

  const absl::Duration limit_;
  std::mutex mutex_;
  std::list<Wait> waits_;
};

}  // namespace opblame::server
