// One call, from letting it in to its line in the log.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <google/protobuf/descriptor.h>
#include <grpcpp/server_context.h>

#include "opblame/v1/common.pb.h"
#include "service/api/context.h"
#include "service/server/backend.h"
#include "service/server/upload.h"

namespace opblame::server {

// Who is calling, or why they may not.
absl::StatusOr<Caller> Authenticate(const Backend& backend, const grpc::ServerContextBase& wire);

class Call {
 public:
  // Does `work` if the caller may. Each method has a type of request of its own.
  static grpc::Status Serve(Backend& backend, grpc::ServerContext& wire,
                            const google::protobuf::Descriptor& request,
                            const std::function<absl::Status(Call&)>& work);

  // Fails, from then on, once the call is cancelled, past its deadline or short of memory.
  absl::Status Check();

  // Runs a read or write of one message, and returns what it does. If the client takes too long,
  // the call is stopped.
  bool Await(const std::function<bool()>& transfer);

  absl::Status CheckSize(const google::protobuf::Message& message) const;

  // With the first chunk, the call counts as an import.
  absl::Status AddChunk(const v1::FileChunk& chunk);

  // A stream that broke off ends as a whole one does, and half an upload must not be used.
  absl::Status FinishUpload();

  // For a handler, with the uploaded files.
  api::Context MakeContext() { return MakeContext(backend_.store); }
  api::Context MakeContext(store::Store& store);

  // Names in the log the run, if the call is one that writes.
  void set_run(std::string run) { run_ = std::move(run); }

 private:
  using Clock = std::chrono::steady_clock;

  Call(Backend& backend, grpc::ServerContext& wire) : backend_(backend), wire_(wire) {}

  absl::Status Admit(Access access);
  absl::Status ReasonToStop() const;
  void Report(const google::protobuf::Descriptor& request, Access access,
              const absl::Status& status) const;

  Backend& backend_;
  grpc::ServerContext& wire_;
  const Clock::time_point start_ = Clock::now();
  std::string caller_;
  std::string run_;
  bool is_import_ = false;
  bool is_one_too_many_ = false;
  Upload upload_{backend_.limits.upload_bytes};
  std::vector<parser::File> files_;

  std::mutex mutex_;  // A handler's threads check at once.
  Clock::time_point last_check_ = start_;
  absl::Status stopped_;
};

}  // namespace opblame::server
