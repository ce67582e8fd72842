#pragma once

#include "opblame/v1/records.pb.h"
#include "printer/doc.h"

namespace opblame::views {

printer::Doc View(const v1::ListRecordsResponse& response, int width);

}  // namespace opblame::views
