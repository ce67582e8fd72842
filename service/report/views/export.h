#pragma once

#include "opblame/v1/export.pb.h"
#include "printer/doc.h"

namespace opblame::views {

printer::Doc View(const v1::ExportResponse& response, int width);

}  // namespace opblame::views
