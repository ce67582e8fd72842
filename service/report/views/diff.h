// A diff, for a terminal and for a pull request.
#pragma once

#include <string>

#include "opblame/v1/diff.pb.h"
#include "printer/doc.h"

namespace opblame::views {

printer::Doc View(const v1::DiffResponse& response, int width);

// GitHub-flavoured. All text from the input is in code spans or blocks, so none of it can become
// markup, a link or a mention.
std::string Markdown(const v1::DiffResponse& response);

}  // namespace opblame::views
