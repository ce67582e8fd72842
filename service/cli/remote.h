// The client's side of every RPC.
#pragma once

#include <span>
#include <string>

#include <absl/status/status.h>
#include <google/protobuf/message.h>

#include "parser/io/file.h"
#include "service/api/context.h"

namespace opblame::cli {

// Calls the method that takes this kind of request: each has its own, which is declared in the
// same .proto file. `files` follow in the request's `chunk` field. A streamed answer is put
// together in `response`, apart from its own chunks, which go to `output`.
absl::Status CallServer(const std::string& address, const google::protobuf::Message& request,
                        std::span<const parser::File> files, google::protobuf::Message& response,
                        const api::Output& output);

}  // namespace opblame::cli
