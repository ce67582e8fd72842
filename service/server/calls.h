// The shapes that a call can take, each around a handler from service/api.
#pragma once

#include <mutex>
#include <utility>

#include <absl/status/statusor.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include "service/api/context.h"
#include "service/api/parts.h"
#include "service/server/backend.h"
#include "service/server/call.h"
#include "service/server/pinned_store.h"
#include "service/status_macros.h"

namespace opblame::server {

template <typename Request, typename Response>
using Handler = absl::StatusOr<Response> (*)(const api::Context&, const Request&);

// What clients take unless they are told otherwise.
inline constexpr size_t kMaxResponseBytes = 4 << 20;

// What HTTP/2 lets a server send without waiting for the client.
inline constexpr size_t kFirstWindowBytes = 65'000;

template <typename Request>
concept NamesARun =
    requires(Request request) { request.run(); } || requires(Request request) { request.name(); };
template <typename Request>
concept PagesARun = NamesARun<Request> && requires(Request request) { request.page_token(); };

// False at the stream's end. gRPC says the same of a message that it cannot parse, but has then
// cleared the mark that this leaves in `message`.
template <typename Stream, typename Request>
absl::StatusOr<bool> ReadNext(Call& call, Stream& stream, Request& message) {
  constexpr int kMark = google::protobuf::FieldDescriptor::kMaxNumber;
  auto& unknown = *Request::GetReflection()->MutableUnknownFields(&message);
  unknown.Clear();
  unknown.AddVarint(kMark, 0);
  if (call.Await([&] { return stream.Read(&message); })) {
    RETURN_IF_ERROR(call.CheckSize(message));
    return true;
  }
  if (!unknown.empty() && unknown.field(0).number() == kMark) return false;
  return absl::InvalidArgumentError("a message is not valid; its strings must be UTF-8");
}

// Reads a stream whose first message is the request, and whose `chunk` fields are its files.
// `take(request, next)` sees each later message.
template <typename Request, typename Stream, typename Take>
absl::StatusOr<Request> ReadUpload(Call& call, Stream& stream, const Take& take) {
  Request request;
  ASSIGN_OR_RETURN(const bool has_request, ReadNext(call, stream, request));
  if (request.has_chunk()) RETURN_IF_ERROR(call.AddChunk(request.chunk()));
  for (Request next; has_request;) {
    ASSIGN_OR_RETURN(const bool has_more, ReadNext(call, stream, next));
    if (!has_more) break;
    RETURN_IF_ERROR(call.Check());
    RETURN_IF_ERROR(take(request, next));
    if (next.has_chunk()) RETURN_IF_ERROR(call.AddChunk(next.chunk()));
  }
  RETURN_IF_ERROR(call.FinishUpload());
  if (!has_request) return absl::InvalidArgumentError("the call has no first message");
  return request;
}

inline constexpr auto kTakeOnlyChunks = [](auto& /*request*/, const auto& /*next*/) {
  return absl::OkStatus();
};

template <typename Request, typename Response>
absl::StatusOr<Response> OnePage(Handler<Request, Response> handler, Call& call,
                                 store::Store& store, const Request& request) {
  RETURN_IF_ERROR(call.CheckSize(request));
  if constexpr (requires { request.name(); }) call.set_run(request.name());
  api::Context context = call.MakeContext(store);
  context.is_paged = true;
  ASSIGN_OR_RETURN(Response response, handler(context, request));
  if constexpr (requires { request.page_size(); }) {
    // A page is cut by the size of its data, but one long name pads every row of its text.
    for (int size = 256; size > 0 && response.ByteSizeLong() > kMaxResponseBytes; size /= 4) {
      if (request.page_size() != 0 && request.page_size() <= size) continue;
      RETURN_IF_ERROR(call.Check());
      Request smaller = request;
      smaller.set_page_size(size);
      ASSIGN_OR_RETURN(response, handler(context, smaller));
    }
  }
  return response;
}

// One request and one response. The request is read only if the caller is admitted, since parsing
// can take fifty times its size.
template <typename Request, typename Response>
grpc::Status Unary(Handler<Request, Response> handler, Backend& backend, grpc::ServerContext* wire,
                   grpc::ServerUnaryStreamer<Request, Response>* stream) {
  return Call::Serve(backend, *wire, *Request::descriptor(), [&](Call& call) {
    Request request;
    if (!call.Await([&] { return stream->Read(&request); }))
      return absl::InvalidArgumentError("the call has no valid request");
    PinnedStore store(backend.store);
    if constexpr (PagesARun<Request>) store.TakeVersionFrom(*request.mutable_page_token());
    ASSIGN_OR_RETURN(Response response, OnePage(handler, call, store, request));
    if constexpr (PagesARun<Request>) store.AddVersionTo(*response.mutable_next_page_token());
    // A last message leaves with the status, which is quicker, but after the call's end.
    if (response.ByteSizeLong() <= kFirstWindowBytes) {
      stream->WriteLast(response, {});
    } else {
      call.Await([&] { return stream->Write(response); });
    }
    return absl::OkStatus();
  });
}

// An upload for a run, with one response.
template <typename Request, typename Response>
grpc::Status Uploading(Handler<Request, Response> handler, Backend& backend,
                       grpc::ServerContext* wire, grpc::ServerReader<Request>* stream,
                       Response* response) {
  return Call::Serve(backend, *wire, *Request::descriptor(), [&](Call& call) {
    ASSIGN_OR_RETURN(const Request request, ReadUpload<Request>(call, *stream, kTakeOnlyChunks));
    call.set_run(request.name());
    ASSIGN_OR_RETURN(*response, handler(call.MakeContext(), request));
    return absl::OkStatus();
  });
}

// An upload, with a response of any size.
template <typename Request, typename Response, typename Take = decltype(kTakeOnlyChunks)>
grpc::Status Streaming(Handler<Request, Response> handler, Backend& backend,
                       grpc::ServerContext* wire,
                       grpc::ServerReaderWriter<Response, Request>* stream,
                       const Take& take = kTakeOnlyChunks) {
  return Call::Serve(backend, *wire, *Request::descriptor(), [&](Call& call) {
    ASSIGN_OR_RETURN(const Request request, ReadUpload<Request>(call, *stream, take));
    api::Context context = call.MakeContext();
    std::mutex writing;
    if constexpr (requires(Response piece) { piece.chunk(); }) {
      context.output = [&](std::string_view name, std::string_view bytes) {
        constexpr size_t kPieceBytes = 1 << 20;
        Response piece;
        piece.mutable_chunk()->set_name(name.data(), name.size());
        const std::lock_guard lock(writing);
        do {
          piece.mutable_chunk()->mutable_data()->assign(bytes.substr(0, kPieceBytes));
          bytes.remove_prefix(piece.chunk().data().size());
          if (!call.Await([&] { return stream->Write(piece); }))
            return absl::CancelledError("the client has gone");
        } while (!bytes.empty());
        return context.limits.check();
      };
    }
    ASSIGN_OR_RETURN(Response response, handler(context, request));
    api::SendInParts(response, [&](const google::protobuf::Message& part) {
      return call.Await([&] { return stream->Write(static_cast<const Response&>(part)); });
    });
    return absl::OkStatus();
  });
}

}  // namespace opblame::server
