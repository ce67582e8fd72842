// What all calls to a server share.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "service/server/metrics.h"
#include "service/server/options.h"
#include "service/server/tokens.h"

namespace opblame::store {
class Store;
}

namespace opblame::server {

struct Backend {
  store::Store& store;
  const Limits limits;
  const std::unique_ptr<Metrics> metrics = Metrics::Make();
  std::optional<Tokens> tokens;  // Without them, whoever connects may do anything.
  // Of those under way.
  std::atomic<int> call_count = 0;
  std::atomic<int> import_count = 0;
};

}  // namespace opblame::server
