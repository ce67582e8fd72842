#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "service/server/backend.h"

namespace opblame::server {

std::unique_ptr<grpc::Service> MakePrinterService(Backend& backend);

}  // namespace opblame::server
