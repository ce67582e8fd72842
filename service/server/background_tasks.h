// What a server does by itself: watching its database, tokens and clients, and deleting old runs.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "service/server/backend.h"
#include "service/server/options.h"

namespace opblame::server {

class BackgroundTasks {
 public:
  // `set_ready` is told whether the database answers.
  BackgroundTasks(Backend& backend, const ServerOptions& options,
                  std::function<void(bool)> set_ready);
  ~BackgroundTasks();

 private:
  // On a thread of its own. The log says when `job` starts to fail, and when it works again.
  void Repeat(std::string name, absl::Duration pause, std::function<absl::Status()> job);

  // False once it is time to stop.
  bool Pause(absl::Duration pause);

  absl::Status ProbeStore();
  absl::Status ReloadTokens(const std::string& path);
  absl::Status DeleteRunsOlderThan(absl::Duration age);

  Backend& backend_;
  const std::function<void(bool)> set_ready_;
  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace opblame::server
