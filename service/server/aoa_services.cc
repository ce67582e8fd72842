#include "service/server/aoa_services.h"

#include "opblame/v1/aoa.grpc.pb.h"
#include "opblame/v1/traceback.grpc.pb.h"
#include "service/api/aoa.h"
#include "service/api/traceback.h"
#include "service/server/calls.h"

namespace opblame::server {
namespace {

using grpc::ServerContext;
using grpc::ServerReaderWriter;
using grpc::Status;

class AoaService final : public v1::AoaService::Service {
 public:
  explicit AoaService(Backend& backend) : backend_(backend) {}

  Status CheckAoa(ServerContext* call,
                  ServerReaderWriter<v1::CheckAoaResponse, v1::CheckAoaRequest>* stream) override {
    return Streaming(api::CheckAoa, backend_, call, stream);
  }
  Status ExpandAoa(
      ServerContext* call,
      ServerReaderWriter<v1::ExpandAoaResponse, v1::ExpandAoaRequest>* stream) override {
    return Streaming(api::ExpandAoa, backend_, call, stream);
  }
  Status TraceAoaTensor(
      ServerContext* call,
      ServerReaderWriter<v1::TraceAoaTensorResponse, v1::TraceAoaTensorRequest>* stream) override {
    return Streaming(api::TraceAoaTensor, backend_, call, stream);
  }

 private:
  Backend& backend_;
};

class TracebackService final : public v1::TracebackService::StreamedUnaryService {
 public:
  explicit TracebackService(Backend& backend) : backend_(backend) {}

  Status StreamedBuildTracebacks(
      ServerContext* call,
      grpc::ServerUnaryStreamer<v1::BuildTracebacksRequest, v1::BuildTracebacksResponse>* stream)
      override {
    return Unary(api::BuildTracebacks, backend_, call, stream);
  }

 private:
  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAoaService(Backend& backend) {
  return std::make_unique<AoaService>(backend);
}

std::unique_ptr<grpc::Service> MakeTracebackService(Backend& backend) {
  return std::make_unique<TracebackService>(backend);
}

}  // namespace opblame::server
