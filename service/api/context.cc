#include "service/api/context.h"

#include <utility>

#include "service/ingest/ingest.h"
#include "service/status_macros.h"

namespace opblame::api {

absl::StatusOr<Run> LoadRun(const Context& context, std::string_view name) {
  if (name.empty() == context.files.empty()) {
    return absl::InvalidArgumentError("name a stored run in `run`, or upload files, but not both");
  }
  if (name.empty()) return ingest::ReadRun(context.files);
  ASSIGN_OR_RETURN(store::StoredRun stored, context.store.Get(name));
  return std::move(stored.run);
}

}  // namespace opblame::api
