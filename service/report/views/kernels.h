#pragma once

#include "opblame/v1/kernels.pb.h"
#include "printer/doc.h"

namespace opblame::views {

printer::Doc View(const v1::ListKernelsResponse& response, int width);

}  // namespace opblame::views
