#include "service/api/paging.h"

#include <optional>

#include "parser/io/text.h"
#include "service/status_macros.h"

namespace opblame::api {
namespace {

constexpr int64_t kDefaultPageSize = 100;
constexpr int64_t kMaxPageSize = 1000;
// Leaves room for the rendered text within gRPC's default limit of 4 MiB.
constexpr int64_t kMaxPageBytes = 512 * 1024;
constexpr int64_t kUnlimited = INT64_MAX / 2;

}  // namespace

absl::StatusOr<int64_t> PageSize(const Context& context, int32_t requested) {
  if (!context.is_paged) return kUnlimited;
  if (requested < 0) return absl::InvalidArgumentError("`page_size` must not be negative");
  return requested == 0 ? kDefaultPageSize : std::min<int64_t>(requested, kMaxPageSize);
}

absl::StatusOr<Page> PageOf(const Context& context, int32_t top, int32_t page_size,
                            std::string_view token) {
  if (top < 0) return absl::InvalidArgumentError("`top` must not be negative");
  ASSIGN_OR_RETURN(const int64_t size, PageSize(context, page_size));
  const std::optional<uint32_t> begin =
      context.is_paged && !token.empty() ? parser::ParseNumber<uint32_t>(token) : 0;
  if (!begin) return absl::InvalidArgumentError("`page_token` is not one that this call returned");
  return Page{*begin, *begin + size, top > 0 ? top : kUnlimited,
              context.is_paged ? kMaxPageBytes : kUnlimited};
}

}  // namespace opblame::api
