#include "service/server/pinned_store.h"

#include <fmt/core.h>

#include "service/status_macros.h"

namespace opblame::server {

void PinnedStore::TakeVersionFrom(std::string& page_token) {
  const size_t mark = page_token.rfind('.');
  if (mark == std::string::npos) return;
  wanted_ = page_token.substr(mark);
  page_token.resize(mark);
}

void PinnedStore::AddVersionTo(std::string& next_page_token) const {
  if (!next_page_token.empty()) next_page_token += seen_;
}

absl::StatusOr<std::shared_ptr<const store::StoredRun>> PinnedStore::Get(
    std::string_view name, const store::Check& check) {
  ASSIGN_OR_RETURN(auto stored, inner_.Get(name, check));
  seen_ = fmt::format(".{:x}", stored->version);
  if (wanted_.empty() || wanted_ == seen_) return stored;
  return absl::AbortedError(
      fmt::format("`{}` has changed since the first page; start again, or use Analyze", name));
}

}  // namespace opblame::server
