// The gRPC server, with health checks, reflection and metrics.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "service/server/options.h"
#include "service/store/store.h"

namespace opblame::server {

class Server {
 public:
  // With the ports that were picked. Empty for what was not asked for.
  struct Addresses {
    std::string api;
    std::string health;
    std::string metrics;
  };

  // Listens by the time that it returns. `store` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       store::Store& store);

  // Refuses new calls, and gives those under way some time to finish. Past that, it still waits for
  // any that is stuck, as in a write to a client that does not read.
  virtual ~Server() = default;

  virtual const Addresses& addresses() const = 0;
};

}  // namespace opblame::server
