// The shapes that a call can take, each around a handler from service/api.
#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include "service/api/context.h"
#include "service/api/parts.h"
#include "service/server/backend.h"
#include "service/server/upload.h"
#include "service/status_macros.h"

namespace opblame::server {

template <typename Request, typename Response>
using Handler = absl::StatusOr<Response> (*)(const api::Context&, const Request&);

grpc::Status ToGrpc(const absl::Status& status);

template <typename Response>
grpc::Status Reply(absl::StatusOr<Response> result, Response* response) {
  if (!result.ok()) return ToGrpc(result.status());
  *response = *std::move(result);
  return grpc::Status::OK;
}

template <typename Request, typename Response>
grpc::Status Unary(Handler<Request, Response> handler, Backend& backend, grpc::ServerContext*,
                   const Request* request, Response* response) {
  return Reply(handler({.store = backend.store, .is_paged = true}, *request), response);
}

// Reads a stream whose first message is the request, and whose `chunk` fields are its files.
template <typename Request, typename Response, typename Stream>
absl::StatusOr<Response> HandleUpload(Handler<Request, Response> handler, Backend& backend,
                                      const grpc::ServerContext& call, Stream& stream,
                                      api::Output output = {}) {
  Request request;
  Upload upload;
  if (!stream.Read(&request))
    return absl::InvalidArgumentError("the call has no valid first message");
  if (request.has_chunk()) RETURN_IF_ERROR(upload.Add(request.chunk()));
  for (Request next; stream.Read(&next);) {
    if (next.has_chunk()) RETURN_IF_ERROR(upload.Add(next.chunk()));
  }
  // A stream that broke off ends as a whole one does, and half an upload must not be kept.
  stream.SendInitialMetadata();
  if (call.IsCancelled()) return absl::CancelledError("the upload broke off");
  const std::vector<parser::File> files = upload.Finish();
  return handler({.store = backend.store, .files = files, .output = std::move(output)}, request);
}

// An upload, with one response.
template <typename Request, typename Response>
grpc::Status Uploading(Handler<Request, Response> handler, Backend& backend,
                       const grpc::ServerContext* call, grpc::ServerReader<Request>* stream,
                       Response* response) {
  return Reply(HandleUpload(handler, backend, *call, *stream), response);
}

// An upload, with a response of any size.
template <typename Request, typename Response>
grpc::Status Streaming(Handler<Request, Response> handler, Backend& backend,
                       const grpc::ServerContext* call,
                       grpc::ServerReaderWriter<Response, Request>* stream) {
  std::mutex writing;
  api::Output output;
  if constexpr (requires(Response piece) { piece.chunk(); }) {
    output = [&](std::string_view name, std::string_view bytes) {
      Response piece;
      piece.mutable_chunk()->set_name(name.data(), name.size());
      piece.mutable_chunk()->set_data(bytes.data(), bytes.size());
      const std::lock_guard lock(writing);
      return stream->Write(piece) ? absl::OkStatus() : absl::CancelledError("the client has gone");
    };
  }
  absl::StatusOr<Response> response = HandleUpload(handler, backend, *call, *stream, output);
  if (response.ok()) {
    api::SendInParts(*response, [&](const google::protobuf::Message& part) {
      return stream->Write(static_cast<const Response&>(part));
    });
  }
  return ToGrpc(response.status());
}

}  // namespace opblame::server
