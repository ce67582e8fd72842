#include "service/server/services.h"

#include "opblame/v1/analysis.grpc.pb.h"
#include "opblame/v1/export.grpc.pb.h"
#include "opblame/v1/runs.grpc.pb.h"
#include "service/api/analysis.h"
#include "service/api/export.h"
#include "service/api/runs.h"
#include "service/server/aoa_services.h"
#include "service/server/calls.h"
#include "service/server/printer_service.h"

namespace opblame::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

class RunService final : public v1::RunService::Service {
 public:
  explicit RunService(store::Store& store) : store_(store) {}

  Status ImportRun(ServerContext* call, grpc::ServerReader<v1::ImportRunRequest>* stream,
                   v1::ImportRunResponse* response) override {
    return Uploading(api::ImportRun, store_, call, stream, response);
  }
  Status GetRun(ServerContext*, const v1::GetRunRequest* request,
                v1::GetRunResponse* response) override {
    return Unary(api::GetRun, store_, request, response);
  }
  Status ListRuns(ServerContext*, const v1::ListRunsRequest* request,
                  v1::ListRunsResponse* response) override {
    return Unary(api::ListRuns, store_, request, response);
  }
  Status DeleteRun(ServerContext*, const v1::DeleteRunRequest* request,
                   v1::DeleteRunResponse* response) override {
    return Unary(api::DeleteRun, store_, request, response);
  }

 private:
  store::Store& store_;
};

class AnalysisService final : public v1::AnalysisService::Service {
 public:
  explicit AnalysisService(store::Store& store) : store_(store) {}

  Status ListKernels(ServerContext*, const v1::ListKernelsRequest* request,
                     v1::ListKernelsResponse* response) override {
    return Unary(api::ListKernels, store_, request, response);
  }
  Status Blame(ServerContext*, const v1::BlameRequest* request,
               v1::BlameResponse* response) override {
    return Unary(api::Blame, store_, request, response);
  }
  Status ListChains(ServerContext*, const v1::ListChainsRequest* request,
                    v1::ListChainsResponse* response) override {
    return Unary(api::ListChains, store_, request, response);
  }
  Status ListRecords(ServerContext*, const v1::ListRecordsRequest* request,
                     v1::ListRecordsResponse* response) override {
    return Unary(api::ListRecords, store_, request, response);
  }
  Status Analyze(
      ServerContext* call,
      grpc::ServerReaderWriter<v1::AnalyzeResponse, v1::AnalyzeRequest>* stream) override {
    return Streaming(api::Analyze, store_, call, stream);
  }

 private:
  store::Store& store_;
};

class ExportService final : public v1::ExportService::Service {
 public:
  explicit ExportService(store::Store& store) : store_(store) {}

  Status Export(ServerContext* call,
                grpc::ServerReaderWriter<v1::ExportResponse, v1::ExportRequest>* stream) override {
    return Streaming(api::Export, store_, call, stream);
  }

 private:
  store::Store& store_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeServices(store::Store& store) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<RunService>(store));
  services.push_back(std::make_unique<AnalysisService>(store));
  services.push_back(std::make_unique<ExportService>(store));
  services.push_back(MakeAoaService(store));
  services.push_back(MakeTracebackService(store));
  services.push_back(MakePrinterService(store));
  return services;
}

}  // namespace opblame::server
