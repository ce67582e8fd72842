#pragma once

#include <string_view>

#include "opblame/v1/traceback.pb.h"
#include "printer/doc.h"

namespace opblame::views {

// The lines of a traceback in Paddle's format, with its frame muted and its error marked.
printer::Doc TracebackView(std::string_view traceback);

printer::Doc View(const v1::BuildTracebacksResponse& response, int width);

}  // namespace opblame::views
