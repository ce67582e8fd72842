// How to reach a server, and who to say that we are.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "service/cli/command.h"
#include "service/server/options.h"

namespace grpc {
class Channel;
}

namespace opblame::cli {

// As given on the command line. The environment fills in what is not.
struct EndpointOptions {
  void Declare(Arguments& arguments);

  std::string token_file;
  bool use_tls = false;
  bool allow_plaintext = false;
  server::TlsFiles tls;
  std::string timeout;
  std::string retry_for;
};

struct Endpoint {
  static absl::StatusOr<Endpoint> Open(const std::string& address, EndpointOptions options);

  std::string address;
  std::shared_ptr<grpc::Channel> channel;
  bool uses_tls = false;
  std::string token;  // May be empty.
  std::optional<absl::Duration> timeout;
  absl::Duration retry_for;
};

// What gRPC last logged, as of a failed handshake. Nothing of it is printed otherwise.
std::string LastComplaintOfGrpc();

}  // namespace opblame::cli
