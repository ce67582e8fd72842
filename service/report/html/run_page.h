// The page for one run: its summary, a flame graph, and the source beside the kernels.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "opblame/v1/export.pb.h"
#include "opblame/v1/summary.pb.h"
#include "service/report/picture.h"
#include "trace/peaks.h"

namespace opblame::html {

inline constexpr std::string_view kRunPageName = "profile.html";

struct RunPage {
  std::string text;                     // Complete, but source_text.h can add to it.
  std::vector<v1::RecordedLine> lines;  // The source lines that it shows.
};

using Summarizer = std::function<v1::SummarizeResponse(const trace::Selection&)>;

// It holds every activity and phase of the selection's model and ranks. `given_peaks` are as for
// trace::PeaksOf.
RunPage MakeRunPage(const report::Picture& picture, const trace::Peaks& given_peaks,
                    const Summarizer& summarize);

}  // namespace opblame::html
