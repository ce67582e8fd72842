#pragma once

#include <string>

#include "opblame/v1/records.pb.h"
#include "printer/doc.h"
#include "printer/render.h"

namespace opblame::views {

printer::Doc View(const v1::ListRecordsResponse& response, int width);

// Each record as a tree. This is text, because a tree is printed without becoming a document.
std::string RenderAsTrees(const v1::ListRecordsResponse& response,
                          const printer::RenderOptions& options);

}  // namespace opblame::views
