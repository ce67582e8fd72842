#include "service/server/services.h"

#include "opblame/v1/analysis.grpc.pb.h"
#include "opblame/v1/diff.grpc.pb.h"
#include "opblame/v1/export.grpc.pb.h"
#include "opblame/v1/runs.grpc.pb.h"
#include "service/api/analysis.h"
#include "service/api/diff.h"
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
  explicit RunService(Backend& backend) : backend_(backend) {}

  Status ImportRun(ServerContext* call, grpc::ServerReader<v1::ImportRunRequest>* stream,
                   v1::ImportRunResponse* response) override {
    return Uploading(api::ImportRun, backend_, call, stream, response);
  }
  Status GetRun(ServerContext* call, const v1::GetRunRequest* request,
                v1::GetRunResponse* response) override {
    return Unary(api::GetRun, backend_, call, request, response);
  }
  Status ListRuns(ServerContext* call, const v1::ListRunsRequest* request,
                  v1::ListRunsResponse* response) override {
    return Unary(api::ListRuns, backend_, call, request, response);
  }
  Status DeleteRun(ServerContext* call, const v1::DeleteRunRequest* request,
                   v1::DeleteRunResponse* response) override {
    return Unary(api::DeleteRun, backend_, call, request, response);
  }

 private:
  Backend& backend_;
};

class AnalysisService final : public v1::AnalysisService::Service {
 public:
  explicit AnalysisService(Backend& backend) : backend_(backend) {}

  Status ListKernels(ServerContext* call, const v1::ListKernelsRequest* request,
                     v1::ListKernelsResponse* response) override {
    return Unary(api::ListKernels, backend_, call, request, response);
  }
  Status Blame(ServerContext* call, const v1::BlameRequest* request,
               v1::BlameResponse* response) override {
    return Unary(api::Blame, backend_, call, request, response);
  }
  Status ListChains(ServerContext* call, const v1::ListChainsRequest* request,
                    v1::ListChainsResponse* response) override {
    return Unary(api::ListChains, backend_, call, request, response);
  }
  Status ListRecords(ServerContext* call, const v1::ListRecordsRequest* request,
                     v1::ListRecordsResponse* response) override {
    return Unary(api::ListRecords, backend_, call, request, response);
  }
  Status Analyze(
      ServerContext* call,
      grpc::ServerReaderWriter<v1::AnalyzeResponse, v1::AnalyzeRequest>* stream) override {
    return Streaming(api::Analyze, backend_, call, stream);
  }

 private:
  Backend& backend_;
};

class DiffService final : public v1::DiffService::Service {
 public:
  explicit DiffService(Backend& backend) : backend_(backend) {}

  Status Diff(ServerContext* call,
              grpc::ServerReaderWriter<v1::DiffResponse, v1::DiffRequest>* stream) override {
    return Streaming(api::Diff, backend_, call, stream);
  }
  Status Lock(ServerContext* call,
              grpc::ServerReaderWriter<v1::LockResponse, v1::LockRequest>* stream) override {
    return Streaming(api::Lock, backend_, call, stream);
  }

 private:
  Backend& backend_;
};

class ExportService final : public v1::ExportService::Service {
 public:
  explicit ExportService(Backend& backend) : backend_(backend) {}

  Status Export(ServerContext* call,
                grpc::ServerReaderWriter<v1::ExportResponse, v1::ExportRequest>* stream) override {
    return Streaming(api::Export, backend_, call, stream);
  }

 private:
  Backend& backend_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeServices(Backend& backend) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<RunService>(backend));
  services.push_back(std::make_unique<AnalysisService>(backend));
  services.push_back(std::make_unique<DiffService>(backend));
  services.push_back(std::make_unique<ExportService>(backend));
  services.push_back(MakeAoaService(backend));
  services.push_back(MakeTracebackService(backend));
  services.push_back(MakePrinterService(backend));
  return services;
}

}  // namespace opblame::server
