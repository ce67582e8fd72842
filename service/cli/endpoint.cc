#include "service/cli/endpoint.h"

#include <mutex>
#include <utility>

#include <fmt/core.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "parser/io/text.h"
#include "service/cli/settings.h"
#include "service/server/address.h"
#include "service/server/tls.h"
#include "service/server/tokens.h"
#include "service/status_macros.h"

namespace opblame::cli {
namespace {

struct Complaint {
  std::mutex mutex;
  std::string text;
};

// Never freed, since gRPC's threads outlive main().
Complaint& LastComplaint() {
  static auto* const complaint = new Complaint;
  return *complaint;
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  std::string source = "OPBLAME_TOKEN";
  std::string text = Variable(source);
  if (!path.empty()) {
    ASSIGN_OR_RETURN(const parser::File file, parser::File::Open(path));
    ASSIGN_OR_RETURN(text, parser::ReadText(file, 1 << 20));
    source = file.name();
  }
  std::string token(parser::Trim(text));
  if (server::IsToken(token) || (token.empty() && path.empty())) return token;
  return absl::InvalidArgumentError(
      fmt::format("{} must hold a token alone, as one word of ASCII", source));
}

std::shared_ptr<grpc::Channel> Connect(
    const server::Address& address, const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  if (address.IsLoopback()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // It would keep a copy of each upload, and we try again ourselves.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 200);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  // Otherwise a call to a machine that is lost would wait for ever.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 360'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
  return grpc::CreateCustomChannel(address.ToString(), credentials, arguments);
}

}  // namespace

void EndpointOptions::Declare(Arguments& arguments) {
  arguments.Add({"--token-file", "Holds the token (default: the token in $OPBLAME_TOKEN)", "FILE"},
                token_file);
  arguments.Add({"--tls", "Speak TLS, and trust the system's authorities"}, use_tls);
  arguments.Add({"--tls-ca", "Speak TLS, and trust this authority", "FILE"}, tls.authority);
  arguments.Add({"--tls-cert", "Speak TLS, and show this certificate", "FILE"}, tls.certificate);
  arguments.Add({"--tls-key", "The certificate's key", "FILE"}, tls.key);
  arguments.Add({"--allow-plaintext", "Send the token beyond loopback without TLS"},
                allow_plaintext);
  arguments.Add({"--timeout", "Give a call up after so long, as in 5m", "TIME"}, timeout);
  arguments.Add(
      {"--retry-for", "Try an import again while the server is busy or away (default: 2s)", "TIME"},
      retry_for);
}

absl::StatusOr<Endpoint> Endpoint::Open(const std::string& address, EndpointOptions options) {
  for (const auto& [flag, value] : {std::pair("--token-file", &options.token_file),
                                    {"--tls-ca", &options.tls.authority},
                                    {"--tls-cert", &options.tls.certificate},
                                    {"--tls-key", &options.tls.key},
                                    {"--timeout", &options.timeout},
                                    {"--retry-for", &options.retry_for}}) {
    if (value->empty()) *value = Variable(VariableFor(flag));
  }
  gpr_set_log_function([](gpr_log_func_args* entry) {
    const std::lock_guard lock(LastComplaint().mutex);
    LastComplaint().text = entry->message;
  });
  Endpoint endpoint = {.address = address, .retry_for = absl::Seconds(2)};
  ASSIGN_OR_RETURN(const server::Address parsed, server::Address::Parse(address));
  ASSIGN_OR_RETURN(endpoint.token, ReadToken(options.token_file));
  if (!options.timeout.empty()) {
    ASSIGN_OR_RETURN(endpoint.timeout, ParseDuration("--timeout", options.timeout));
  }
  if (!options.retry_for.empty()) {
    ASSIGN_OR_RETURN(endpoint.retry_for, ParseDuration("--retry-for", options.retry_for));
  }
  ASSIGN_OR_RETURN(endpoint.uses_tls, SwitchFromEnvironment("--tls"));
  const auto& [certificate, key, authority] = options.tls;
  endpoint.uses_tls |= options.use_tls || !(certificate + key + authority).empty();
  ASSIGN_OR_RETURN(const bool is_plaintext_allowed, SwitchFromEnvironment("--allow-plaintext"));
  if (!endpoint.token.empty() && !endpoint.uses_tls && !parsed.IsLoopback() &&
      !is_plaintext_allowed && !options.allow_plaintext) {
    return absl::FailedPreconditionError(fmt::format(
        "the token would reach {} unencrypted; give --tls or --tls-ca, or pass --allow-plaintext",
        address));
  }
  ASSIGN_OR_RETURN(const auto credentials, endpoint.uses_tls
                                               ? server::ClientCredentialsOf(options.tls)
                                               : grpc::InsecureChannelCredentials());
  endpoint.channel = Connect(parsed, credentials);
  return endpoint;
}

std::string LastComplaintOfGrpc() {
  const std::lock_guard lock(LastComplaint().mutex);
  return LastComplaint().text;
}

}  // namespace opblame::cli
