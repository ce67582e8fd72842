#include "service/server/background_tasks.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <absl/time/clock.h>

#include "service/server/log.h"
#include "service/server/memory.h"
#include "service/status_macros.h"
#include "service/store/store.h"

namespace opblame::server {

BackgroundTasks::BackgroundTasks(Backend& backend, const ServerOptions& options,
                                 std::function<void(bool)> set_ready)
    : backend_(backend), set_ready_(std::move(set_ready)) {
  Repeat("store", absl::Seconds(1), [this] { return ProbeStore(); });
  Repeat("idle", absl::Milliseconds(250), [this] {
    backend_.idle_clients.EndOverdueCalls();
    return absl::OkStatus();
  });
  // A pipe can be read only once.
  if (std::error_code no; std::filesystem::is_regular_file(options.tokens_file, no)) {
    Repeat("tokens", absl::Seconds(1),
           [this, path = options.tokens_file] { return ReloadTokens(path); });
  }
  if (const std::optional<absl::Duration> age = options.keep_for) {
    Repeat("retention", std::clamp(*age / 10, absl::Seconds(1), absl::Minutes(1)),
           [this, age] { return DeleteRunsOlderThan(*age); });
  }
}

BackgroundTasks::~BackgroundTasks() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void BackgroundTasks::Repeat(std::string name, absl::Duration pause,
                             std::function<absl::Status()> job) {
  threads_.emplace_back([this, name = std::move(name), pause, job = std::move(job)] {
    absl::Status last;
    do {
      const absl::Status status = job();
      if (std::exchange(last, status) == status || absl::IsCancelled(status)) continue;
      Log(status.ok() ? Level::kInfo : Level::kError,
          name + (status.ok() ? "_recovered" : "_failed"),
          {{"message", std::string(status.message())}});
    } while (Pause(pause));
  });
}

bool BackgroundTasks::Pause(absl::Duration pause) {
  std::unique_lock lock(mutex_);
  return !stopping_.wait_for(lock, absl::ToChronoMilliseconds(pause),
                             [this] { return is_stopping_; });
}

absl::Status BackgroundTasks::ProbeStore() {
  const absl::Time deadline = absl::Now() + absl::Seconds(5);
  absl::Status status = backend_.store.Prepare([&] {
    if (!Pause(absl::ZeroDuration())) return absl::CancelledError();
    return absl::Now() < deadline ? absl::OkStatus()
                                  : absl::UnavailableError("the database does not answer");
  });
  set_ready_(status.ok());
  backend_.metrics->SetState(status.ok(), MemoryInUse());
  return status;
}

absl::Status BackgroundTasks::ReloadTokens(const std::string& path) {
  ASSIGN_OR_RETURN(const bool has_changed, backend_.tokens->Load(path));
  if (has_changed) Log(Level::kInfo, "tokens_changed");
  return absl::OkStatus();
}

absl::Status BackgroundTasks::DeleteRunsOlderThan(absl::Duration age) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   backend_.store.DeleteOlderThan(absl::Now() - age, [this] {
                     return Pause(absl::ZeroDuration()) ? absl::OkStatus() : absl::CancelledError();
                   }));
  for (const std::string& name : names) Log(Level::kInfo, "run_expired", {{"run", name}});
  backend_.metrics->CountExpiredRuns(std::ssize(names));
  return absl::OkStatus();
}

}  // namespace opblame::server
