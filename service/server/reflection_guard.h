#pragma once

#include <functional>

#include <absl/status/status.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>

namespace opblame::server {

// Ends a call for reflection with the error of `admit`, if any. gRPC serves these itself, and each
// holds a thread for as long as its client likes.
void GuardReflection(grpc::ServerBuilder& builder,
                     std::function<absl::Status(const grpc::ServerContextBase&)> admit);

}  // namespace opblame::server
