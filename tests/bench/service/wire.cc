// What run.py needs of gRPC at C++'s speed:
//
//   wire sink                         a server that takes imports, and drops their bytes
//   wire load ADDRESS health|RUN      calls from 32 clients; prints calls a second, p50 and p99
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <future>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "opblame/v1/kernels.pb.h"
#include "opblame/v1/runs.grpc.pb.h"

namespace opblame {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kClientCount = 32;
constexpr std::chrono::seconds kLoadTime(3);

class Sink final : public v1::RunService::Service {
  grpc::Status ImportRun(grpc::ServerContext* /*call*/,
                         grpc::ServerReader<v1::ImportRunRequest>* stream,
                         v1::ImportRunResponse* /*response*/) override {
    for (v1::ImportRunRequest message; stream->Read(&message);) {
    }
    return grpc::Status::OK;
  }
};

int ServeSink() {
  Sink sink;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&sink);
  const auto server = builder.BuildAndStart();
  fmt::print("listening on 127.0.0.1:{}\n", port);
  std::fflush(stdout);
  server->Wait();
  return 0;
}

// One client, with a connection of its own, calls until `end`. Gives each call's milliseconds, or
// nothing if one fails.
std::vector<double> CallUntil(Clock::time_point end, const std::string& address,
                              const std::string& method, const std::string& request) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  grpc::CompletionQueue queue;
  const grpc::Slice bytes(request);
  std::vector<double> times;
  for (Clock::time_point start = Clock::now(); start < end; start = Clock::now()) {
    grpc::ClientContext context;
    grpc::ByteBuffer response;
    grpc::Status status;
    const auto call = stub.PrepareUnaryCall(&context, method, {&bytes, 1}, &queue);
    call->StartCall();
    call->Finish(&response, &status, &status);
    void* tag = nullptr;
    bool is_done = false;
    if (!queue.Next(&tag, &is_done) || !status.ok()) return {};
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  return times;
}

int Load(const std::string& address, const std::string& run) {
  v1::ListKernelsRequest top_ten;
  top_ten.set_run(run);
  top_ten.set_top(10);
  const bool is_health = run == "health";
  const std::string method =
      is_health ? "/grpc.health.v1.Health/Check" : "/opblame.v1.AnalysisService/ListKernels";
  const std::string request = is_health ? "" : top_ten.SerializeAsString();
  std::vector<std::future<std::vector<double>>> clients(kClientCount);
  const Clock::time_point end = Clock::now() + kLoadTime;
  for (auto& client : clients)
    client = std::async(std::launch::async, CallUntil, end, address, method, request);
  std::vector<double> times;
  for (auto& client : clients) {
    const std::vector<double> own = client.get();
    if (own.empty()) return 1;
    times.insert(times.end(), own.begin(), own.end());
  }
  std::ranges::sort(times);
  fmt::print("{} {} {}\n", times.size() / kLoadTime.count(), times[times.size() / 2],
             times[times.size() * 99 / 100]);
  return 0;
}

}  // namespace
}  // namespace opblame

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1 && words[0] == "sink") return opblame::ServeSink();
  return words.size() == 3 && words[0] == "load" ? opblame::Load(words[1], words[2]) : 2;
}
