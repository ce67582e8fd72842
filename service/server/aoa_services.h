#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "service/server/backend.h"

namespace opblame::server {

std::unique_ptr<grpc::Service> MakeAoaService(Backend& backend);
std::unique_ptr<grpc::Service> MakeTracebackService(Backend& backend);

}  // namespace opblame::server
