#pragma once

#include "opblame/v1/chains.pb.h"
#include "printer/doc.h"

namespace opblame::views {

printer::Doc View(const v1::ListChainsResponse& response, int width);

}  // namespace opblame::views
