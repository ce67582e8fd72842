#include "service/server/calls.h"

#include <string>

namespace opblame::server {

grpc::Status ToGrpc(const absl::Status& status) {
  // A status travels in a header, which clients cap at 8 KiB after escaping each byte to three.
  constexpr size_t kMaxMessageBytes = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxMessageBytes))};
}

}  // namespace opblame::server
