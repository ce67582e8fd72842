#pragma once

#include "opblame/v1/blame.pb.h"
#include "printer/doc.h"

namespace opblame::views {

printer::Doc View(const v1::BlameResponse& response, int width);

}  // namespace opblame::views
