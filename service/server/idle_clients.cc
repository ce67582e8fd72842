#include "service/server/idle_clients.h"

#include <string>

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <grpc/grpc.h>
#include <grpcpp/server_context.h>

#include "service/status_macros.h"

namespace opblame::server {

absl::StatusOr<bool> IdleClients::Await(grpc::ServerContext& wire,
                                        const std::function<bool()>& transfer) {
  std::unique_lock lock(mutex_);
  const auto wait = waits_.insert(waits_.end(), {wire, std::chrono::steady_clock::now()});
  const absl::Cleanup forget = [&] {
    if (!lock.owns_lock()) lock.lock();
    waits_.erase(wait);
  };
  lock.unlock();
  const bool is_done = transfer();
  lock.lock();
  RETURN_IF_ERROR(wait->status);
  return is_done;
}

void IdleClients::EndOverdueCalls() {
  const std::lock_guard lock(mutex_);
  for (Wait& wait : waits_) {
    if (absl::FromChrono(std::chrono::steady_clock::now() - wait.start) < limit_) break;
    if (!wait.status.ok()) continue;
    const std::string message = fmt::format(
        "the client sent or took no message for {} (the server's --max-idle); try again",
        absl::FormatDuration(limit_));
    wait.status = absl::AbortedError(message);
    grpc_call_cancel_with_status(wait.wire.c_call(), GRPC_STATUS_ABORTED, message.c_str(), nullptr);
  }
}

}  // namespace opblame::server
