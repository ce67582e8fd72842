#include "service/server/server.h"

#include <chrono>
#include <future>
#include <mutex>
#include <optional>

#include <absl/time/clock.h>
#include <fmt/core.h>
#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>

#include "service/server/address.h"
#include "service/server/background_tasks.h"
#include "service/server/call.h"
#include "service/server/log.h"
#include "service/server/reflection_guard.h"
#include "service/server/services.h"
#include "service/server/tls.h"
#include "service/status_macros.h"

namespace opblame::server {
namespace {

// The health check for this name follows the database; that for "" only the process.
constexpr const char* kReadinessName = "opblame.v1.RunService";

// Each call under way has a thread. These are beside those of imports.
constexpr int kMaxOtherCalls = 2000;

// gRPC inflates a message without limit, and whoever sent it.
void RefuseCompression(grpc::ServerBuilder& builder) {
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
}

void SetUpForHealthAlone(grpc::ServerBuilder& builder) {
  GuardReflection(builder, [](const grpc::ServerContextBase&) {
    return absl::UnimplementedError("this port has only health checks");
  });
  RefuseCompression(builder);
  builder.SetMaxReceiveMessageSize(4096);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(16));
}

void SetUp(grpc::ServerBuilder& builder, const Backend& backend) {
  const Limits& limits = backend.limits;
  GuardReflection(builder, [&backend](const grpc::ServerContextBase& wire) {
    return Authenticate(backend, wire).status();
  });
  if (backend.tokens) RefuseCompression(builder);
  // Calls check the size themselves: a stream that gRPC ends for it looks whole for a moment. This
  // only keeps far larger messages from being parsed.
  constexpr uint64_t kSlackBytes = 64 << 20;
  builder.SetMaxReceiveMessageSize(static_cast<int>(
      std::min<uint64_t>(limits.message_bytes, INT32_MAX - kSlackBytes) + kSlackBytes));
  builder.SetResourceQuota(
      grpc::ResourceQuota()
          .Resize(std::min<uint64_t>(limits.memory_bytes, INT64_MAX))
          .SetMaxThreads(std::min(limits.import_count, INT32_MAX - kMaxOtherCalls) +
                         kMaxOtherCalls));
  // With the default of two, nearly every call under load starts a thread.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 64);
  // Frees what a client holds if its machine is lost.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
}

// Sets `bound` to the address with its port.
absl::StatusOr<std::unique_ptr<grpc::Server>> Listen(
    grpc::ServerBuilder& builder, std::string_view text,
    std::shared_ptr<grpc::ServerCredentials> credentials, std::string& bound) {
  ASSIGN_OR_RETURN(Address address, Address::Parse(text));
  // Otherwise a second server on the port would silently take half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients may ping as they like: it costs less than the health checks that anyone may ask for.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  int port = 0;
  builder.AddListeningPort(address.ToString(), std::move(credentials), &port);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return CannotListenOn(address);
  address.port = port;
  bound = address.ToString();
  return server;
}

// By default, the server is for the user who started it.
bool IsForOwnerAlone(const ServerOptions& options) {
  return options.tokens_file.empty() && options.tls.authority.empty() &&
         !options.allow_unauthenticated;
}

absl::Status CheckFitForNetwork(const ServerOptions& options) {
  if (IsForOwnerAlone(options)) {
    return absl::FailedPreconditionError(
        fmt::format("anyone who can reach {} could read and delete every run; give --tokens or "
                    "--tls-client-ca, listen on 127.0.0.1, or pass --allow-unauthenticated",
                    options.listen));
  }
  if (!options.tokens_file.empty() && options.tls.certificate.empty() && !options.allow_plaintext) {
    return absl::FailedPreconditionError(
        fmt::format("tokens would reach {} unencrypted; give --tls-cert and --tls-key, listen on "
                    "127.0.0.1, or pass --allow-plaintext",
                    options.listen));
  }
  return absl::OkStatus();
}

class GrpcServer final : public Server {
 public:
  GrpcServer(const ServerOptions& options, store::Store& store)
      : options_(options), backend_{store, options.limits}, services_(MakeServices(backend_)) {}

  ~GrpcServer() override {
    SetReady(false, true);
    if (api_server_ != nullptr) Drain();
    background_tasks_.reset();
    if (health_server_ != nullptr) health_server_->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status Start(const Address& listening) {
    if (IsForOwnerAlone(options_)) backend_.owner.emplace(listening);
    ASSIGN_OR_RETURN(const auto credentials, ServerCredentialsOf(options_.tls));
    if (!options_.tokens_file.empty())
      RETURN_IF_ERROR(backend_.tokens.emplace().Load(options_.tokens_file).status());
    RETURN_IF_ERROR(backend_.store.Prepare({}));
    if (!options_.metrics_listen.empty()) {
      ASSIGN_OR_RETURN(Address address, Address::Parse(options_.metrics_listen));
      ASSIGN_OR_RETURN(address, backend_.metrics->Expose(address));
      addresses_.metrics = address.ToString();
    }
    if (!options_.health_listen.empty()) {
      grpc::ServerBuilder builder;
      SetUpForHealthAlone(builder);
      ASSIGN_OR_RETURN(health_server_,
                       Listen(builder, options_.health_listen, grpc::InsecureServerCredentials(),
                              addresses_.health));
    }
    grpc::ServerBuilder builder;
    SetUp(builder, backend_);
    for (const auto& service : services_) builder.RegisterService(service.get());
    ASSIGN_OR_RETURN(api_server_, Listen(builder, options_.listen, credentials, addresses_.api));
    if (backend_.owner) backend_.owner->set_port(Address::Parse(addresses_.api)->port);
    SetReady(true);
    background_tasks_.emplace(backend_, options_, [this](bool is_ready) { SetReady(is_ready); });
    return absl::OkStatus();
  }

  const Addresses& addresses() const override { return addresses_; }

 private:
  void Drain() {
    Log(Level::kInfo, "draining");
    api_server_->GetHealthCheckService()->Shutdown();
    const std::future<void> shutdown = std::async(std::launch::async, [this] {
      api_server_->Shutdown(absl::ToChronoTime(absl::Now() + options_.drain_time));
    });
    // gRPC would also wait for idle clients to say goodbye. A second is for the last responses.
    for (bool was_idle = false;
         shutdown.wait_for(std::chrono::seconds(1)) == std::future_status::timeout;) {
      const bool is_idle = backend_.call_count == 0;
      if (std::exchange(was_idle, is_idle) && is_idle)
        grpc_server_cancel_all_calls(api_server_->c_server());
    }
  }

  void SetReady(bool is_ready, bool is_for_good = false) {
    const std::lock_guard lock(readiness_mutex_);
    if (is_readiness_final_) return;
    is_readiness_final_ = is_for_good;
    if (std::exchange(is_ready_, is_ready) == is_ready) return;
    for (grpc::Server* server : {api_server_.get(), health_server_.get()}) {
      if (server != nullptr)
        server->GetHealthCheckService()->SetServingStatus(kReadinessName, is_ready);
    }
  }

  const ServerOptions options_;
  Backend backend_;
  const std::vector<std::unique_ptr<grpc::Service>> services_;
  Addresses addresses_;
  std::mutex readiness_mutex_;
  bool is_ready_ = false;
  bool is_readiness_final_ = false;
  std::unique_ptr<grpc::Server> api_server_;
  std::unique_ptr<grpc::Server> health_server_;  // The kubelet's probes speak no TLS.
  std::optional<BackgroundTasks> background_tasks_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      store::Store& store) {
  ASSIGN_OR_RETURN(const Address address, Address::Parse(options.listen));
  if (!address.IsLoopback()) RETURN_IF_ERROR(CheckFitForNetwork(options));
  static std::once_flag once;
  std::call_once(once, [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
  auto server = std::make_unique<GrpcServer>(options, store);
  RETURN_IF_ERROR(server->Start(address));
  const auto& [api, health, metrics] = server->addresses();
  Log(Level::kInfo, "listening", {{"address", api}, {"health", health}, {"metrics", metrics}});
  return server;
}

}  // namespace opblame::server
