// The gRPC server, with health checks and reflection.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "service/store/store.h"

namespace opblame::server {

struct ServerOptions {
  std::string listen = "127.0.0.1:7464";  // Port 0 picks a free one.
  // Whoever can reach the port can read and delete every run.
  bool allow_unauthenticated = false;
};

class Server {
 public:
  // Listens by the time that it returns. `store` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       store::Store& store);

  // Refuses new calls, and gives those under way some time to finish.
  virtual ~Server() = default;

  // With the port that was picked.
  virtual std::string address() const = 0;
};

}  // namespace opblame::server
