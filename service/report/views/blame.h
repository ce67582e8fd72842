#pragma once

#include "opblame/v1/blame.pb.h"
#include "printer/doc.h"
#include "service/report/views/source.h"

namespace opblame::views {

printer::Doc View(const v1::BlameResponse& response, int width);

// The same, but a blame by line shows the text of `sources`.
printer::Doc ViewWithSources(const v1::BlameResponse& response, const SourceFiles& sources,
                             int width);

}  // namespace opblame::views
