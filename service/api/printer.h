// The handlers of PrinterService. The .proto files say what they do.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "opblame/v1/printer.pb.h"
#include "service/api/context.h"

namespace opblame::api {

// A document or a tree is held whole, in many times the memory of its text.
constexpr uint64_t kMaxPrinterInputBytes = uint64_t{256} << 20;

absl::StatusOr<v1::RenderDocumentResponse> RenderDocument(const Context& context,
                                                          const v1::RenderDocumentRequest& request);
absl::StatusOr<v1::RenderTreeResponse> RenderTree(const Context& context,
                                                  const v1::RenderTreeRequest& request);

}  // namespace opblame::api
