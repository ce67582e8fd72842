// The client's side of every RPC.
#pragma once

#include <span>

#include <absl/status/status.h>
#include <google/protobuf/message.h>

#include "parser/io/file.h"
#include "service/api/context.h"
#include "service/cli/endpoint.h"

namespace opblame::cli {

// Calls the method that takes this kind of request: each has its own, which is declared in the
// same .proto file. `files` follow in the request's `chunk` field. A streamed answer is put
// together in `response`, apart from its own chunks, which go to `output`. A request with a
// `request_id` is safe to repeat, and is tried again while the server is busy or away.
absl::Status CallServer(const Endpoint& endpoint, const google::protobuf::Message& request,
                        std::span<const parser::File> files, google::protobuf::Message& response,
                        const api::Output& output);

}  // namespace opblame::cli
