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
  explicit AoaService(store::Store& store) : store_(store) {}

  Status CheckAoa(ServerContext* call,
                  ServerReaderWriter<v1::CheckAoaResponse, v1::CheckAoaRequest>* stream) override {
    return Streaming(api::CheckAoa, store_, call, stream);
  }
  Status ExpandAoa(
      ServerContext* call,
      ServerReaderWriter<v1::ExpandAoaResponse, v1::ExpandAoaRequest>* stream) override {
    return Streaming(api::ExpandAoa, store_, call, stream);
  }
  Status TraceAoaTensor(
      ServerContext* call,
      ServerReaderWriter<v1::TraceAoaTensorResponse, v1::TraceAoaTensorRequest>* stream) override {
    return Streaming(api::TraceAoaTensor, store_, call, stream);
  }

 private:
  store::Store& store_;
};

class TracebackService final : public v1::TracebackService::Service {
 public:
  explicit TracebackService(store::Store& store) : store_(store) {}

  Status BuildTracebacks(ServerContext*, const v1::BuildTracebacksRequest* request,
                         v1::BuildTracebacksResponse* response) override {
    return Unary(api::BuildTracebacks, store_, request, response);
  }

 private:
  store::Store& store_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAoaService(store::Store& store) {
  return std::make_unique<AoaService>(store);
}

std::unique_ptr<grpc::Service> MakeTracebackService(store::Store& store) {
  return std::make_unique<TracebackService>(store);
}

}  // namespace opblame::server
