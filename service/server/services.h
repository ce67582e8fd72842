#pragma once

#include <memory>
#include <vector>

#include <grpcpp/impl/service_type.h>

#include "service/server/backend.h"

namespace opblame::server {

// One for each service in proto/.
std::vector<std::unique_ptr<grpc::Service>> MakeServices(Backend& backend);

}  // namespace opblame::server
