// The page for a diff: what got slower or faster and why, and a picture of each change of fusion.
#pragma once

#include <string>

#include "opblame/v1/diff.pb.h"

namespace opblame::html {

// One self-contained page. It shows what `response` holds, and says so if `top` has cut that.
std::string DiffPage(const v1::DiffResponse& response);

}  // namespace opblame::html
