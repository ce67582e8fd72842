// Giving a response its `rendered` text.
#pragma once

#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "opblame/v1/common.pb.h"
#include "printer/doc.h"
#include "printer/render.h"
#include "service/status_macros.h"

namespace opblame::api {

absl::StatusOr<printer::RenderOptions> ToPrinterOptions(const v1::RenderOptions& options);

// Returns `response`, with what `view` makes of it if the request asks for text.
template <typename Request, typename Response>
absl::StatusOr<Response> Rendered(const Request& request, Response response,
                                  printer::Doc (*view)(const Response&, int width)) {
  if (request.has_render()) {
    ASSIGN_OR_RETURN(const printer::RenderOptions options, ToPrinterOptions(request.render()));
    response.set_rendered(Render({view(response, options.width), printer::HardLine()}, options));
  }
  return response;
}

}  // namespace opblame::api
