#include "service/cli/remote.h"

#include <memory>
#include <random>

#include <absl/time/clock.h>
#include <fmt/core.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "opblame/v1/common.pb.h"
#include "service/api/parts.h"
#include "service/status_macros.h"

namespace opblame::cli {
namespace {

using google::protobuf::Message;

constexpr size_t kChunkBytes = (1 << 20) - 8192;  // With its file's name, within 1 MiB.

std::string MethodTaking(const Message& request) {
  const google::protobuf::FileDescriptor& file = *request.GetDescriptor()->file();
  for (int i = 0; i < file.service_count(); ++i) {
    for (int j = 0; j < file.service(i)->method_count(); ++j) {
      const google::protobuf::MethodDescriptor& method = *file.service(i)->method(j);
      if (method.input_type() != request.GetDescriptor()) continue;
      return fmt::format("/{}/{}", method.service()->full_name(), method.name());
    }
  }
  return "";
}

// On the wire every call is two streams, so this one blocking form serves for all methods.
class Call {
 public:
  Call(const Endpoint& endpoint, const std::string& method) : stub_(endpoint.channel) {
    if (!endpoint.token.empty()) context_.AddMetadata("authorization", "Bearer " + endpoint.token);
    if (endpoint.timeout)
      context_.set_deadline(absl::ToChronoTime(absl::Now() + *endpoint.timeout));
    stream_ = stub_.PrepareCall(&context_, method, &queue_);
    stream_->StartCall(this);
    is_open_ = Wait();
  }

  // False once the server has ended the call.
  bool Write(const Message& message) {
    if (!is_open_) return false;
    stream_->Write(message, this);
    return is_open_ = Wait();
  }

  void CloseWrites() {
    if (!is_open_) return;
    stream_->WritesDone(this);
    Wait();
  }

  // As bytes, since gRPC would take a message that it cannot parse for the stream's end.
  bool Read(grpc::ByteBuffer& bytes) {
    stream_->Read(&bytes, this);
    return Wait();
  }

  void Cancel() { context_.TryCancel(); }

  grpc::Status Finish() {
    grpc::Status status;
    stream_->Finish(&status, this);
    Wait();
    return status;
  }

  // Once it has finished.
  bool WasToldToRetry() const {
    return context_.GetServerTrailingMetadata().contains("grpc-retry-pushback-ms");
  }

 private:
  bool Wait() {
    void* tag = nullptr;
    bool succeeded = false;
    return queue_.Next(&tag, &succeeded) && succeeded;
  }

  grpc::CompletionQueue queue_;
  grpc::TemplatedGenericStub<Message, grpc::ByteBuffer> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, grpc::ByteBuffer>> stream_;
  bool is_open_ = false;
};

absl::Status UploadFiles(Call& call, const Message& request, std::span<const parser::File> files) {
  if (files.empty()) return absl::OkStatus();
  const std::unique_ptr<Message> message(request.New());
  auto& chunk = static_cast<v1::FileChunk&>(*message->GetReflection()->MutableMessage(
      message.get(), message->GetDescriptor()->FindFieldByName("chunk")));
  for (const parser::File& file : files) {
    chunk.set_name(file.name());
    uint64_t offset = 0;
    do {
      chunk.mutable_data()->resize(std::min<uint64_t>(kChunkBytes, file.size() - offset));
      ASSIGN_OR_RETURN(const size_t count, file.Read(offset, *chunk.mutable_data()));
      if (!call.Write(*message)) return absl::OkStatus();  // The call's status will say why.
      offset += count;
    } while (offset < file.size());
  }
  return absl::OkStatus();
}

absl::Status Receive(Call& call, Message& response, const api::Output& output) {
  api::PartJoiner joiner(response);
  const auto* chunk_field = response.GetDescriptor()->FindFieldByName("chunk");
  const std::unique_ptr<Message> part(response.New());
  for (grpc::ByteBuffer bytes; call.Read(bytes);) {
    if (!grpc::SerializationTraits<Message>::Deserialize(&bytes, part.get()).ok())
      return absl::InternalError("the answer is not valid; check that --server is an opblame");
    if (chunk_field != nullptr && part->GetReflection()->HasField(*part, chunk_field)) {
      const auto& chunk =
          static_cast<const v1::FileChunk&>(part->GetReflection()->GetMessage(*part, chunk_field));
      RETURN_IF_ERROR(output(chunk.name(), chunk.data()));
    } else {
      joiner.Add(*part);
    }
  }
  joiner.Finish();
  return absl::OkStatus();
}

// Adds what the person at the command line can do about it.
absl::Status Explain(const Endpoint& endpoint, const grpc::Status& status) {
  std::string message = status.error_message();
  if (status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) {
    message = fmt::format(
        "the server at {} did not answer within --timeout; raise it, or try again later",
        endpoint.address);
  } else if (status.error_code() == grpc::StatusCode::UNAVAILABLE) {
    const std::string complaint = LastComplaintOfGrpc();
    const auto says = [&](std::string_view words) {
      return (status.error_message() + complaint).find(words) != std::string::npos;
    };
    message = fmt::format("the server at {} is unavailable: {}", endpoint.address, message);
    if (!complaint.empty()) message += fmt::format(" ({})", complaint);
    if (says("wrong version number")) {
      message = fmt::format("the server at {} does not speak TLS; leave out the --tls options",
                            endpoint.address);
    } else if (says("Socket closed") || says("reset by peer")) {
      message += endpoint.uses_tls ? "; if it wants a certificate, give --tls-cert and --tls-key"
                                   : "; if it speaks TLS, give --tls or --tls-ca";
    } else if (says("Connection refused")) {
      message += "; start it with `opblame serve`, or check --server and $OPBLAME_SERVER";
    } else {
      message += "; check --server and the --tls options, or try again later";
    }
  }
  return {static_cast<absl::StatusCode>(status.error_code()), message};
}

struct Attempt {
  absl::Status status;
  bool is_worth_repeating = false;
};

Attempt Try(const Endpoint& endpoint, const Message& request, std::span<const parser::File> files,
            Message& response, const api::Output& output) {
  Call call(endpoint, MethodTaking(request));
  call.Write(request);
  absl::Status own_status = UploadFiles(call, request, files);
  if (own_status.ok()) {
    call.CloseWrites();
    own_status = Receive(call, response, output);
  }
  if (!own_status.ok()) call.Cancel();
  grpc::Status status = call.Finish();
  if (!own_status.ok()) return {own_status};
  // We did not cancel it, so it met a server that was just stopping.
  if (status.error_code() == grpc::StatusCode::CANCELLED)
    status = {grpc::StatusCode::UNAVAILABLE, "it is shutting down"};
  return {Explain(endpoint, status),
          status.error_code() == grpc::StatusCode::UNAVAILABLE || call.WasToldToRetry()};
}

}  // namespace

absl::Status CallServer(const Endpoint& endpoint, const Message& request,
                        std::span<const parser::File> files, Message& response,
                        const api::Output& output) {
  if (const google::protobuf::LogSilencer silencer;
      !std::unique_ptr<Message>(request.New())->ParseFromString(request.SerializeAsString())) {
    return absl::InvalidArgumentError("an argument is not valid UTF-8, which a server needs");
  }
  Attempt attempt = Try(endpoint, request, files, response, output);
  if (request.GetDescriptor()->FindFieldByName("request_id") == nullptr) return attempt.status;
  const absl::Time end = absl::Now() + endpoint.retry_for;
  std::random_device chance;
  for (absl::Duration pause = absl::Milliseconds(200);
       attempt.is_worth_repeating && absl::Now() < end;
       pause = std::min(pause * 2, absl::Seconds(10))) {
    // At random, or a thousand ranks would all come back at once.
    const absl::Time next =
        std::min(absl::Now() + pause * std::uniform_real_distribution(0.5, 1.0)(chance), end);
    endpoint.channel->WaitForConnected(absl::ToChronoTime(next));
    absl::SleepFor(next - absl::Now());
    response.Clear();
    attempt = Try(endpoint, request, files, response, output);
  }
  return attempt.status;
}

}  // namespace opblame::cli
