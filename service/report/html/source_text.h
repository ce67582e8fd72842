// The user's own files, added to a run's page by whoever has them. A server never does.
#pragma once

#include <string>

#include "opblame/v1/export.pb.h"
#include "service/report/views/source.h"

namespace opblame::html {

// Text to append to the page that `response` describes: the 20 lines either side of each line that
// the page shows, from those of `files` that have not changed.
std::string SourceText(const v1::ExportResponse& response, const views::SourceFiles& files);

}  // namespace opblame::html
