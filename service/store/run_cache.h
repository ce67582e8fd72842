// The runs that were read most recently.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "service/store/store.h"

namespace opblame::store {

// Whoever writes a run gives it a new version, so no replica need be told. Thread-safe.
class RunCache {
 public:
  explicit RunCache(uint64_t max_bytes) : max_bytes_(max_bytes) {}

  // Null unless it holds that version.
  std::shared_ptr<const StoredRun> Find(std::string_view name, int64_t version);

  void Keep(std::shared_ptr<const StoredRun> run);
  void Forget(std::string_view name);
  void Clear();

 private:
  struct Entry {
    std::shared_ptr<const StoredRun> run;
    uint64_t bytes = 0;
    uint64_t last_use = 0;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  void Erase(Entries::iterator entry);

  const uint64_t max_bytes_;
  std::mutex mutex_;
  Entries entries_;
  uint64_t bytes_ = 0;
  uint64_t use_count_ = 0;
};

}  // namespace opblame::store
