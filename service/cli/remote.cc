#include "service/cli/remote.h"

#include <memory>

#include <fmt/core.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "opblame/v1/common.pb.h"
#include "service/api/parts.h"
#include "service/server/address.h"
#include "service/status_macros.h"

namespace opblame::cli {
namespace {

using google::protobuf::Message;

constexpr size_t kChunkBytes = 1 << 20;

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

std::shared_ptr<grpc::Channel> Connect(const server::Address& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  if (address.IsLoopback()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(fmt::format("{}:{}", address.host, address.port),
                                   grpc::InsecureChannelCredentials(), arguments);
}

// On the wire every call is two streams, so this one blocking form serves for all methods.
class Call {
 public:
  Call(const server::Address& address, const std::string& method)
      : stub_(Connect(address)), stream_(stub_.PrepareCall(&context_, method, &queue_)) {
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

  bool Read(Message& message) {
    stream_->Read(&message, this);
    return Wait();
  }

  void Cancel() { context_.TryCancel(); }

  grpc::Status Finish() {
    grpc::Status status;
    stream_->Finish(&status, this);
    Wait();
    return status;
  }

 private:
  bool Wait() {
    void* tag = nullptr;
    bool succeeded = false;
    return queue_.Next(&tag, &succeeded) && succeeded;
  }

  grpc::CompletionQueue queue_;
  grpc::TemplatedGenericStub<Message, Message> stub_;
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> stream_;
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
  for (const std::unique_ptr<Message> part(response.New()); call.Read(*part);) {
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

}  // namespace

absl::Status CallServer(const std::string& address, const Message& request,
                        std::span<const parser::File> files, Message& response,
                        const api::Output& output) {
  ASSIGN_OR_RETURN(const server::Address parsed, server::Address::Parse(address));
  if (const google::protobuf::LogSilencer silencer;
      !std::unique_ptr<Message>(request.New())->ParseFromString(request.SerializeAsString())) {
    return absl::InvalidArgumentError("an argument is not valid UTF-8, which a server needs");
  }
  Call call(parsed, MethodTaking(request));
  call.Write(request);
  absl::Status own_status = UploadFiles(call, request, files);
  if (own_status.ok()) {
    call.CloseWrites();
    own_status = Receive(call, response, output);
  }
  if (!own_status.ok()) {
    call.Cancel();
    call.Finish();
    return own_status;
  }
  const grpc::Status status = call.Finish();
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE) {
    return absl::UnavailableError(
        fmt::format("the server at {} is unavailable: {}", address, status.error_message()));
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace opblame::cli
