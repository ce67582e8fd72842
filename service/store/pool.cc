#include "service/store/pool.h"

#include <chrono>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "service/status_macros.h"

namespace opblame::store {

absl::StatusOr<Pool::Lease> Pool::Take(Use use, bool create, const Check& check,
                                       std::string_view run) {
  const std::string name(run);
  RETURN_IF_ERROR(AwaitTurn(use, name, check));
  absl::Cleanup give_up = [&] { EndTurn(use, name); };
  std::unique_ptr<sql::Connection> connection = TakeIdle();
  if (connection == nullptr) {
    ASSIGN_OR_RETURN(connection, Connect(create, check));
    if (connection == nullptr) return Lease();
  }
  connection->set_check(check);
  std::move(give_up).Cancel();
  return Lease(connection.release(), [this, use, name](sql::Connection* leased) {
    // If its check says to stop, PostgreSQL is sent no rollback, and closing it does as well.
    if (std::unique_ptr<sql::Connection> used(leased); used->RollBack()) {
      used->set_check({});
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(used));
    } else if (!used->IsCurrent()) {
      const std::lock_guard lock(mutex_);
      idle_.clear();  // Each would take as long to find that out.
    }
    EndTurn(use, name);
  });
}

absl::Status Pool::AwaitTurn(Use use, const std::string& run, const Check& check) {
  int& free_count = free_counts_[static_cast<size_t>(use)];
  std::unique_lock lock(mutex_);
  const int64_t known_timeouts = timeout_count_;
  while (free_count == 0 || busy_runs_.contains(run)) {
    turn_ended_[static_cast<size_t>(use)].wait_for(lock, std::chrono::milliseconds(50));
    lock.unlock();
    RETURN_IF_ERROR(Ask(check));
    lock.lock();
    if (timeout_count_ != known_timeouts) return last_timeout_;
  }
  --free_count;
  if (!run.empty()) busy_runs_.insert(run);
  return absl::OkStatus();
}

void Pool::EndTurn(Use use, const std::string& run) {
  {
    const std::lock_guard lock(mutex_);
    ++free_counts_[static_cast<size_t>(use)];
    busy_runs_.erase(run);
  }
  std::condition_variable& waiters = turn_ended_[static_cast<size_t>(use)];
  run.empty() ? waiters.notify_one() : waiters.notify_all();
}

// Those who wait for a turn fail with it, or the last would wait out everyone's timeout.
absl::StatusOr<std::unique_ptr<sql::Connection>> Pool::Connect(bool create, const Check& check) {
  const auto start = std::chrono::steady_clock::now();
  auto connection = engine_.Connect(create, check);
  if (absl::IsUnavailable(connection.status()) &&
      std::chrono::steady_clock::now() - start >= std::chrono::seconds(1)) {
    const std::lock_guard lock(mutex_);
    ++timeout_count_;
    last_timeout_ = connection.status();
  }
  return connection;
}

std::unique_ptr<sql::Connection> Pool::TakeIdle() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) return nullptr;
  std::unique_ptr<sql::Connection> connection = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  if (connection->IsCurrent()) return connection;
  // Then neither are the others. Closed later, SQLite's would drop the file locks of new ones.
  lock.lock();
  idle_.clear();
  connection.reset();
  return nullptr;
}

}  // namespace opblame::store
