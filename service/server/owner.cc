#include "service/server/owner.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <optional>
#include <span>
#include <sstream>

#include <absl/strings/str_replace.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

namespace opblame::server {
namespace {

// Only an established socket counts: the kernel gives a closed one to root.
std::optional<uid_t> UserByNetlink(const inet_diag_sockid& id) {
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request = {{.nlmsg_len = sizeof(request),
                .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                .nlmsg_flags = NLM_F_REQUEST},
               {.sdiag_family = AF_INET6, .sdiag_protocol = IPPROTO_TCP, .id = id}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply = {};
  const int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0) return std::nullopt;
  if (send(kernel, &request, sizeof(request), 0) > 0)
    recv(kernel, &reply, sizeof(reply), MSG_DONTWAIT);
  close(kernel);
  if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || reply.body.idiag_state != TCP_ESTABLISHED)
    return std::nullopt;
  return reply.body.idiag_uid;
}

// It takes milliseconds, but works where the kernel has no sock_diag, as in gVisor.
std::optional<uid_t> UserByProc(const inet_diag_sockid& id, bool is_ipv6_socket) {
  const auto end = [&](std::span<const uint32_t> host, uint16_t port) {
    return fmt::format("{:08X}:{:04X}", fmt::join(host.last(is_ipv6_socket ? 4 : 1), ""),
                       ntohs(port));
  };
  const std::string key = fmt::format(": {} {} 01 ", end(id.idiag_src, id.idiag_sport),
                                      end(id.idiag_dst, id.idiag_dport));
  std::ifstream table(is_ipv6_socket ? "/proc/net/tcp6" : "/proc/net/tcp");
  for (std::string line; std::getline(table, line);) {
    const size_t start = line.find(key);
    if (start == std::string::npos) continue;
    std::string skipped;
    uid_t user = 0;
    if (std::istringstream(line.substr(start + key.size())) >> skipped >> skipped >> skipped >>
        user)
      return user;
  }
  return std::nullopt;
}

}  // namespace

bool Owner::IsAt(std::string_view peer) const {
  const bool is_ipv4 = peer.starts_with("ipv4:");
  const absl::StatusOr<Address> client = Address::Parse(absl::StrReplaceAll(
      std::string(peer), {{"ipv4:", "::ffff:"}, {"ipv6:", ""}, {"%5B", ""}, {"%5D", ""}}));
  if (!client.ok()) return false;
  const std::string server =
      is_ipv4 ? "::ffff:" + (host_ == "localhost" ? "127.0.0.1" : host_) : "::1";
  inet_diag_sockid id = {.idiag_sport = htons(client->port),
                         .idiag_dport = htons(port_),
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  if (inet_pton(AF_INET6, client->host.c_str(), id.idiag_src) != 1 ||
      inet_pton(AF_INET6, server.c_str(), id.idiag_dst) != 1) {
    return false;
  }
  std::optional<uid_t> user = UserByNetlink(id);
  if (!user) user = UserByProc(id, true);
  if (!user && is_ipv4) user = UserByProc(id, false);
  return user == geteuid();
}

}  // namespace opblame::server
