#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "service/store/store.h"

namespace opblame::server {

std::unique_ptr<grpc::Service> MakePrinterService(store::Store& store);

}  // namespace opblame::server
