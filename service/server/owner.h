// Whether a caller on loopback is the user who started the server.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "service/server/address.h"

namespace opblame::server {

// It asks the kernel who owns the other end of the connection. Thread-safe.
class Owner {
 public:
  explicit Owner(const Address& listening) : host_(listening.host), port_(listening.port) {}

  // Once port 0 has picked one.
  void set_port(uint16_t port) { port_ = port; }

  // `peer` is as gRPC gives it, such as "ipv4:127.0.0.1:51234".
  bool IsAt(std::string_view peer) const;

 private:
  const std::string host_;
  std::atomic<uint16_t> port_;
};

}  // namespace opblame::server
