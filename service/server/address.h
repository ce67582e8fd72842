#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace opblame::server {

// HOST:PORT, with an IPv6 host in brackets.
struct Address {
  static absl::StatusOr<Address> Parse(std::string_view text);

  bool IsLoopback() const;
  std::string ToString() const;

  std::string host;
  uint16_t port = 0;
};

absl::Status CannotListenOn(const Address& address);

}  // namespace opblame::server
