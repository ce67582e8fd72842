// Cutting a list into pages.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "service/api/context.h"

namespace opblame::api {

// The positions in a list that a request asks for.
struct Page {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t list_end = 0;  // Where `top` cuts the whole list.
  int64_t max_bytes = 0;
};

// How many items a page may hold.
absl::StatusOr<int64_t> PageSize(const Context& context, int32_t requested);

absl::StatusOr<Page> PageOf(const Context& context, int32_t top, int32_t page_size,
                            std::string_view token);

template <typename Request>
absl::StatusOr<Page> PageOf(const Context& context, const Request& request) {
  return PageOf(context, request.top(), request.page_size(), request.page_token());
}

// For a list that callers expect whole: unless they ask otherwise, a page holds all that fits.
template <typename Request>
absl::StatusOr<Page> FullPageOf(const Context& context, const Request& request) {
  absl::StatusOr<Page> page = PageOf(context, 0, request.page_size(), request.page_token());
  if (page.ok() && request.page_size() == 0) page->end = page->list_end;
  return page;
}

// Calls `add(position)`, which returns the message that it added to the response, for the page's
// part of a list of `size` items. Returns the next page's token.
template <typename Add>
std::string FillPage(const Page& page, size_t size, Add add) {
  const int64_t list_end = std::min(page.list_end, static_cast<int64_t>(size));
  int64_t position = page.begin;
  for (int64_t bytes = 0; position < std::min(page.end, list_end) && bytes < page.max_bytes;
       ++position) {
    bytes += static_cast<int64_t>(add(position).ByteSizeLong());
  }
  return position < list_end ? std::to_string(position) : "";
}

}  // namespace opblame::api
