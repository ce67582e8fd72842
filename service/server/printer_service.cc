#include "service/server/printer_service.h"

#include <fmt/core.h>

#include "opblame/v1/printer.grpc.pb.h"
#include "service/api/printer.h"
#include "service/server/calls.h"

namespace opblame::server {
namespace {

template <typename Request, typename Response>
using Stream = grpc::ServerReaderWriter<Response, Request>;

// Unlike other uploads, these may also continue a request's `text` and `nodes`.
template <typename Request, typename Response>
absl::Status ReadWhole(Stream<Request, Response>& stream, Request& whole, Upload& upload) {
  uint64_t byte_count = 0;
  int64_t message_count = 0;
  for (Request part; stream.Read(&part);) {
    ++message_count;
    byte_count += part.ByteSizeLong();
    if (byte_count > api::kMaxPrinterInputBytes) {
      return absl::InvalidArgumentError(
          fmt::format("message {} takes the input past the limit of {} bytes", message_count,
                      api::kMaxPrinterInputBytes));
    }
    if (part.has_chunk()) RETURN_IF_ERROR(upload.Add(part.chunk()));
    if (message_count == 1) {
      whole.Swap(&part);
    } else {
      whole.mutable_text()->append(part.text());
      whole.mutable_nodes()->MergeFrom(part.nodes());
    }
  }
  return absl::OkStatus();
}

class PrinterService final : public v1::PrinterService::Service {
 public:
  explicit PrinterService(Backend& backend) : backend_(backend) {}

  grpc::Status RenderDocument(
      grpc::ServerContext*,
      Stream<v1::RenderDocumentRequest, v1::RenderDocumentResponse>* stream) override {
    return ToGrpc(Answer(api::RenderDocument, *stream));
  }
  grpc::Status RenderTree(grpc::ServerContext*,
                          Stream<v1::RenderTreeRequest, v1::RenderTreeResponse>* stream) override {
    return ToGrpc(Answer(api::RenderTree, *stream));
  }

 private:
  template <typename Request, typename Response>
  absl::Status Answer(Handler<Request, Response> handler, Stream<Request, Response>& stream) {
    Request request;
    Upload upload;
    RETURN_IF_ERROR(ReadWhole(stream, request, upload));
    const std::vector<parser::File> files = upload.Finish();
    ASSIGN_OR_RETURN(Response response,
                     handler({.store = backend_.store, .files = files}, request));
    api::SendInParts(response, [&stream](const google::protobuf::Message& part) {
      return stream.Write(static_cast<const Response&>(part));
    });
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakePrinterService(Backend& backend) {
  return std::make_unique<PrinterService>(backend);
}

}  // namespace opblame::server
