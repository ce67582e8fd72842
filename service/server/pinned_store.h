// Keeps the pages of a list to one version of its run, so that no item is missed or repeated.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "service/store/store.h"

namespace opblame::server {

// The store as one call sees it. The version travels at the end of the page token.
class PinnedStore final : public store::Store {
 public:
  explicit PinnedStore(store::Store& inner) : inner_(inner) {}

  void TakeVersionFrom(std::string& page_token);
  void AddVersionTo(std::string& next_page_token) const;

  // ABORTED if the token was of another version.
  absl::StatusOr<std::shared_ptr<const store::StoredRun>> Get(std::string_view name,
                                                              const store::Check& check) override;

  absl::Status Prepare(const store::Check& check) override { return inner_.Prepare(check); }
  absl::StatusOr<store::RunInfo> Put(std::string_view name, const ingest::Run& run,
                                     const store::PutOptions& options,
                                     const store::Check& check) override {
    return inner_.Put(name, run, options, check);
  }
  absl::StatusOr<std::vector<store::RunInfo>> List(std::string_view after, int64_t limit,
                                                   const store::Check& check) override {
    return inner_.List(after, limit, check);
  }
  absl::Status Delete(std::string_view name, const store::Check& check) override {
    return inner_.Delete(name, check);
  }
  absl::StatusOr<std::vector<std::string>> DeleteOlderThan(absl::Time time,
                                                           const store::Check& check) override {
    return inner_.DeleteOlderThan(time, check);
  }

 private:
  store::Store& inner_;
  std::string wanted_;
  std::string seen_;
};

}  // namespace opblame::server
