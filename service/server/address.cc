#include "service/server/address.h"

#include <optional>

#include <arpa/inet.h>
#include <fmt/core.h>

#include "parser/io/text.h"

namespace opblame::server {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  const std::optional<uint16_t> port = parser::ParseNumber<uint16_t>(text.substr(colon + 1));
  if (colon == std::string_view::npos || colon == 0 || !port ||
      text.find('/') != std::string_view::npos) {
    return absl::InvalidArgumentError(
        fmt::format("`{}` is not HOST:PORT, such as 127.0.0.1:7464", text));
  }
  return Address{std::string(text.substr(0, colon)), *port};
}

bool Address::IsLoopback() const {
  in_addr number{};
  if (inet_pton(AF_INET, host.c_str(), &number) == 1) return ntohl(number.s_addr) >> 24 == 127;
  return host == "localhost" || host == "[::1]";
}

std::string Address::ToString() const { return fmt::format("{}:{}", host, port); }

absl::Status CannotListenOn(const Address& address) {
  return absl::UnavailableError(
      fmt::format("cannot listen on {}: the port is in use, or the address is not this machine's; "
                  "choose another, or port 0 for any free one",
                  address.ToString()));
}

}  // namespace opblame::server
