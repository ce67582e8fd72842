// What the server counts, for Prometheus. docs/service.md lists it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "service/server/address.h"

namespace opblame::server {

// Thread-safe.
class Metrics {
 public:
  static std::unique_ptr<Metrics> Make();
  virtual ~Metrics() = default;

  // Serves them at /metrics, for as long as it lives. Returns the address with its port.
  virtual absl::StatusOr<Address> Expose(Address address) = 0;

  virtual void CountCall(const std::string& method, absl::StatusCode code, double seconds,
                         uint64_t upload_bytes) = 0;
  virtual void CountExpiredRuns(int64_t count) = 0;
  virtual void AddImportsUnderWay(int change) = 0;
  virtual void SetState(bool is_store_up, uint64_t memory_bytes) = 0;
};

}  // namespace opblame::server
