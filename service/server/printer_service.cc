#include "service/server/printer_service.h"

#include <fmt/core.h>

#include "opblame/v1/printer.grpc.pb.h"
#include "service/api/printer.h"
#include "service/server/calls.h"

namespace opblame::server {
namespace {

template <typename Request, typename Response>
using Stream = grpc::ServerReaderWriter<Response, Request>;

class PrinterService final : public v1::PrinterService::Service {
 public:
  explicit PrinterService(Backend& backend) : backend_(backend) {}

  grpc::Status RenderDocument(
      grpc::ServerContext* call,
      Stream<v1::RenderDocumentRequest, v1::RenderDocumentResponse>* stream) override {
    return Answer(api::RenderDocument, call, stream);
  }
  grpc::Status RenderTree(grpc::ServerContext* call,
                          Stream<v1::RenderTreeRequest, v1::RenderTreeResponse>* stream) override {
    return Answer(api::RenderTree, call, stream);
  }

 private:
  // Unlike other uploads, these may also continue a request's `text` and `nodes`.
  template <typename Request, typename Response>
  grpc::Status Answer(Handler<Request, Response> handler, grpc::ServerContext* call,
                      Stream<Request, Response>* stream) {
    uint64_t byte_count = 0;
    int64_t message_count = 1;
    return Streaming(handler, backend_, call, stream, [&](Request& whole, const Request& part) {
      if (++message_count == 2) byte_count = whole.ByteSizeLong();
      byte_count += part.ByteSizeLong();
      if (byte_count > api::kMaxPrinterInputBytes) {
        return absl::InvalidArgumentError(
            fmt::format("message {} takes the input past the limit of {} bytes", message_count,
                        api::kMaxPrinterInputBytes));
      }
      whole.mutable_text()->append(part.text());
      whole.mutable_nodes()->MergeFrom(part.nodes());
      return absl::OkStatus();
    });
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakePrinterService(Backend& backend) {
  return std::make_unique<PrinterService>(backend);
}

}  // namespace opblame::server
