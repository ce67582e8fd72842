// The page for one run: a flame graph, and the source beside the kernels.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "service/report/picture.h"
#include "trace/graph.h"

namespace opblame::html {

inline constexpr std::string_view kRunPageName = "profile.html";

struct RunPage {
  std::string text;                  // Complete, but source_text.h can add to it.
  std::vector<trace::NodeId> lines;  // The source lines that it shows.
};

RunPage MakeRunPage(const report::Picture& picture);

}  // namespace opblame::html
