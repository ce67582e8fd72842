// How a server is set up. docs/service.md has the flags.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/time/time.h>

namespace opblame::server {

struct Limits {
  uint64_t upload_bytes = uint64_t{256} << 30;  // Also for what its archives hold.
  uint64_t message_bytes = uint64_t{64} << 20;
  uint64_t memory_bytes = UINT64_MAX;
  int import_count = 256;                       // Calls with an upload, at once.
  absl::Duration idle_time = absl::Minutes(1);  // For a client to send or take one message.
};

// Paths of PEM files. Each may be empty.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string authority;  // Who must have signed the other side's certificate.
};

struct ServerOptions {
  // Port 0 picks a free one. Only the first address is required.
  std::string listen = "127.0.0.1:7464";
  std::string health_listen;
  std::string metrics_listen;

  TlsFiles tls;
  std::string tokens_file;
  // Whoever can reach the port can read and delete every run.
  bool allow_unauthenticated = false;
  // Whoever can watch the network can read the tokens.
  bool allow_plaintext = false;

  Limits limits;
  std::optional<absl::Duration> keep_for;
  absl::Duration drain_time = absl::Seconds(20);
};

}  // namespace opblame::server
