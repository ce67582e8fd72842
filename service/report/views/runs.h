#pragma once

#include "opblame/v1/runs.pb.h"
#include "printer/doc.h"

namespace opblame::views {

printer::Doc View(const v1::ImportRunResponse& response, int width);
printer::Doc View(const v1::GetRunResponse& response, int width);
printer::Doc View(const v1::ListRunsResponse& response, int width);
printer::Doc View(const v1::DeleteRunResponse& response, int width);

}  // namespace opblame::views
