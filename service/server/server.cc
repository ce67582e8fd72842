#include "service/server/server.h"

#include <chrono>
#include <mutex>

#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "service/server/address.h"
#include "service/server/services.h"
#include "service/status_macros.h"

namespace opblame::server {
namespace {

constexpr std::chrono::seconds kDrainTime(20);

class GrpcServer final : public Server {
 public:
  GrpcServer(const Address& address, store::Store& store)
      : host_(address.host), backend_{store}, services_(MakeServices(backend_)) {
    static std::once_flag once;
    std::call_once(once, [] {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
    grpc::ServerBuilder builder;
    // Otherwise a second server on the port would silently take half of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddListeningPort(fmt::format("{}:{}", address.host, address.port),
                             grpc::InsecureServerCredentials(), &port_);
    for (const auto& service : services_) builder.RegisterService(service.get());
    server_ = builder.BuildAndStart();
  }

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    server_->GetHealthCheckService()->Shutdown();
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  }

  bool is_listening() const { return server_ != nullptr; }
  std::string address() const override { return fmt::format("{}:{}", host_, port_); }

 private:
  const std::string host_;
  int port_ = 0;
  Backend backend_;
  const std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      store::Store& store) {
  ASSIGN_OR_RETURN(const Address address, Address::Parse(options.listen));
  if (!address.IsLoopback() && !options.allow_unauthenticated) {
    return absl::FailedPreconditionError(
        fmt::format("anyone who can reach {} could read and delete every run; listen on "
                    "127.0.0.1, or pass --allow-unauthenticated",
                    options.listen));
  }
  RETURN_IF_ERROR(store.Prepare());
  auto server = std::make_unique<GrpcServer>(address, store);
  if (!server->is_listening()) {
    return absl::UnavailableError(
        fmt::format("cannot listen on {}: the port is in use, or the address is not this machine's",
                    options.listen));
  }
  return server;
}

}  // namespace opblame::server
