#include "service/server/call.h"

#include <new>
#include <string_view>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <grpc/grpc.h>

#include "parser/archive/archive.h"
#include "parser/io/text.h"
#include "service/report/views/words.h"
#include "service/server/log.h"
#include "service/server/memory.h"
#include "service/status_macros.h"

namespace opblame::server {
namespace {

// Looking costs system calls, which a quick call is thus spared.
constexpr std::chrono::milliseconds kCheckInterval(10);

grpc::Status ToGrpc(const absl::Status& status) {
  // A status travels in a header, which clients cap at 8 KiB after escaping each byte to three.
  constexpr size_t kMaxMessageBytes = 2000;
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()),
          parser::ToValidUtf8(std::string(status.message().substr(0, kMaxMessageBytes)))};
}

std::string_view BearerToken(const grpc::ServerContextBase& wire) {
  constexpr absl::string_view kScheme = "bearer ";
  const auto header = wire.client_metadata().find("authorization");
  if (header == wire.client_metadata().end()) return "";
  const std::string_view value(header->second.data(), header->second.size());
  if (!absl::StartsWithIgnoreCase({value.data(), value.size()}, kScheme)) return "";
  return parser::Trim(value.substr(kScheme.size()));
}

// Only RunService changes the store. A method that is added to it counts as doing so.
Access AccessFor(const google::protobuf::Descriptor& request) {
  const bool only_reads = request.file()->FindServiceByName("RunService") == nullptr ||
                          request.name().starts_with("Get") || request.name().starts_with("List");
  return only_reads ? Access::kRead : Access::kWrite;
}

Level LevelOf(absl::StatusCode code, bool is_routine) {
  switch (code) {
    case absl::StatusCode::kOk:
      return is_routine ? Level::kDebug : Level::kInfo;
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kUnauthenticated:
      return Level::kWarning;
    case absl::StatusCode::kInternal:
    case absl::StatusCode::kUnavailable:
      return Level::kError;
    default:
      return Level::kInfo;
  }
}

}  // namespace

absl::StatusOr<Caller> Authenticate(const Backend& backend, const grpc::ServerContextBase& wire) {
  if (backend.owner && !backend.owner->IsAt(wire.peer())) {
    return absl::PermissionDeniedError(
        "only the user who started the server may use it; to admit others, start it with --tokens");
  }
  if (!backend.tokens) return Caller{Access::kWrite};
  const std::string_view token = BearerToken(wire);
  if (token.empty()) {
    return absl::UnauthenticatedError(
        "the server needs a token; give --token-file, or send `authorization: Bearer TOKEN`");
  }
  if (std::optional<Caller> caller = backend.tokens->Find(token)) return *std::move(caller);
  return absl::UnauthenticatedError(
      "the server does not know that token; check --token-file or $OPBLAME_TOKEN");
}

grpc::Status Call::Serve(Backend& backend, grpc::ServerContext& wire,
                         const google::protobuf::Descriptor& request,
                         const std::function<absl::Status(Call&)>& work) {
  const Access access = AccessFor(request);
  Call call(backend, wire);
  ++backend.call_count;
  const absl::Cleanup leave = [&] {
    --backend.call_count;
    if (!call.is_import_) return;
    --backend.import_count;
    backend.metrics->AddImportsUnderWay(-1);
  };
  absl::Status status = call.Admit(access);
  try {
    if (status.ok()) status = work(call);
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("the server is out of memory; try again later");
  }
  // A request that was cut short looks like a wrong one.
  if (absl::IsInvalidArgument(status)) {
    call.last_check_ = {};
    call.Check().IgnoreError();
  }
  // A reader may have taken a refused read for damage, and gone on.
  if (!call.stopped_.ok()) status = call.stopped_;
  // The server is only busy. gRPC's own retries understand this too.
  if (call.is_one_too_many_ || absl::IsResourceExhausted(call.stopped_))
    wire.AddTrailingMetadata("grpc-retry-pushback-ms", "500");
  call.Report(request, access, status);
  return ToGrpc(status);
}

bool Call::Await(const std::function<bool()>& transfer) {
  const absl::StatusOr<bool> is_done = backend_.idle_clients.Await(wire_, transfer);
  const std::lock_guard lock(mutex_);
  stopped_.Update(is_done.status());
  return is_done.value_or(false);
}

absl::Status Call::CheckSize(const google::protobuf::Message& message) const {
  if (message.ByteSizeLong() <= backend_.limits.message_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("a message is over the server's limit of {} (--max-message); send files in "
                  "smaller pieces",
                  views::Bytes(backend_.limits.message_bytes)));
}

absl::Status Call::AddChunk(const v1::FileChunk& chunk) {
  if (!std::exchange(is_import_, true)) {
    backend_.metrics->AddImportsUnderWay(1);
    if (++backend_.import_count > backend_.limits.import_count) {
      is_one_too_many_ = true;
      return absl::ResourceExhaustedError(
          fmt::format("the server is busy with as many imports as it takes at once ({}, by "
                      "--max-imports); try again later",
                      backend_.limits.import_count));
    }
    last_check_ = {};
    RETURN_IF_ERROR(Check());
  }
  return upload_.Add(chunk);
}

absl::Status Call::FinishUpload() {
  if (!stopped_.ok() || grpc_call_failed_before_recv_message(wire_.c_call()) != 0)
    return absl::CancelledError("the upload broke off");
  files_ = upload_.Finish();
  for (parser::File& file : files_) file = Checked(file, [this] { return Check(); });
  return absl::OkStatus();
}

api::Context Call::MakeContext(store::Store& store) {
  return {
      .store = store,
      .files = files_,
      .limits = {.max_bytes = backend_.limits.upload_bytes, .check = [this] { return Check(); }}};
}

absl::Status Call::Admit(Access access) {
  ASSIGN_OR_RETURN(Caller caller, Authenticate(backend_, wire_));
  caller_ = std::move(caller.label);
  if (caller.access >= access) return absl::OkStatus();
  return absl::PermissionDeniedError("that token is read-only; use one that may write");
}

absl::Status Call::Check() {
  const std::lock_guard lock(mutex_);
  if (stopped_.ok() && Clock::now() - last_check_ >= kCheckInterval) {
    stopped_ = ReasonToStop();
    last_check_ = Clock::now();
  } else if (stopped_.ok() && is_import_ && wire_.IsCancelled()) {
    // The news that an upload broke off can come late, so it is awaited up to the commit.
    stopped_ = absl::CancelledError("the call was cancelled");
  }
  return stopped_;
}

absl::Status Call::ReasonToStop() const {
  if (std::chrono::system_clock::now() >= wire_.deadline())
    return absl::DeadlineExceededError("the deadline has passed");
  if (wire_.IsCancelled()) return absl::CancelledError("the call was cancelled");
  if (!UsesMoreMemoryThan(backend_.limits.memory_bytes)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("the server is using all of its {} of memory (--max-memory); try again later, "
                  "or with less input",
                  views::Bytes(backend_.limits.memory_bytes)));
}

void Call::Report(const google::protobuf::Descriptor& request, Access access,
                  const absl::Status& status) const {
  const std::string method = request.name().substr(0, request.name().rfind("Request"));
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  backend_.metrics->CountCall(method, status.code(), seconds, upload_.byte_count());
  const Level level = LevelOf(status.code(), access == Access::kRead && !is_import_);
  if (!IsLogged(level)) return;
  Log(level, "call",
      {{"method", method},
       {"code", absl::StatusCodeToString(status.code())},
       {"duration_ms", seconds * 1000},
       {"upload_bytes", static_cast<int64_t>(upload_.byte_count())},
       {"peer", wire_.peer()},
       {"caller", caller_},
       {"run", access == Access::kWrite ? run_ : ""},
       {"message", std::string(status.message())}});
}

}  // namespace opblame::server
