// Credentials for either side, from files. gRPC itself would only log what is wrong with them.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "service/server/options.h"

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

namespace opblame::server {

// Plaintext if no file is named. With an authority, every client needs a certificate from it. The
// files are read again every few seconds, so they can be renewed.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> ServerCredentialsOf(const TlsFiles& files);

// Without an authority, the system's are trusted.
absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> ClientCredentialsOf(
    const TlsFiles& files);

}  // namespace opblame::server
