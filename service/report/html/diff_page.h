// The page for a diff: each change, drawn as the user's lines between their old and new kernels.
#pragma once

#include <string>

#include "opblame/v1/diff.pb.h"

namespace opblame::html {

// One self-contained page. It shows what `response` holds, and says so if `top` has cut that.
std::string DiffPage(const v1::DiffResponse& response);

}  // namespace opblame::html
