// What all calls to a server share.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "service/server/idle_clients.h"
#include "service/server/metrics.h"
#include "service/server/options.h"
#include "service/server/owner.h"
#include "service/server/tokens.h"

namespace opblame::store {
class Store;
}

namespace opblame::server {

struct Backend {
  store::Store& store;
  const Limits limits;
  const std::unique_ptr<Metrics> metrics = Metrics::Make();
  // Who may call. With neither, whoever connects may do anything.
  std::optional<Tokens> tokens;
  std::optional<Owner> owner;
  IdleClients idle_clients{limits.idle_time};
  // Of those under way.
  std::atomic<int> call_count = 0;
  std::atomic<int> import_count = 0;
};

}  // namespace opblame::server
