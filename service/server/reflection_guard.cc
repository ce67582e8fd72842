#include "service/server/reflection_guard.h"

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <grpc/grpc.h>
#include <grpcpp/support/server_interceptor.h>

namespace opblame::server {
namespace {

namespace hooks = grpc::experimental;
using Admit = std::function<absl::Status(const grpc::ServerContextBase&)>;

class Guard final : public hooks::Interceptor {
 public:
  Guard(grpc::ServerContextBase& wire, const Admit& admit) : wire_(wire), admit_(admit) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            hooks::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
      if (const absl::Status status = admit_(wire_); !status.ok()) {
        grpc_call_cancel_with_status(wire_.c_call(), static_cast<grpc_status_code>(status.code()),
                                     std::string(status.message()).c_str(), nullptr);
      }
    }
    batch->Proceed();
  }

 private:
  grpc::ServerContextBase& wire_;
  const Admit& admit_;
};

class GuardFactory final : public hooks::ServerInterceptorFactoryInterface {
 public:
  explicit GuardFactory(Admit admit) : admit_(std::move(admit)) {}

  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* info) override {
    const std::string_view method = info->method() != nullptr ? info->method() : "";
    if (!method.starts_with("/grpc.reflection.")) return nullptr;
    return new Guard(*info->server_context(), admit_);
  }

 private:
  const Admit admit_;
};

}  // namespace

void GuardReflection(grpc::ServerBuilder& builder, Admit admit) {
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<GuardFactory>(std::move(admit)));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace opblame::server
