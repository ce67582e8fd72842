// An Ascend capture as the files that the vendor's tool would export, and any run as a timeline.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "parser/msprof/capture.h"
#include "trace/selection.h"

namespace opblame::exporting {

// Takes the next bytes of a file. Two threads may call it at once, for different files.
using Sink = std::function<absl::Status(std::string_view file_name, std::string_view bytes)>;

// The six summary tables. One with no rows is not written.
absl::Status WriteCsv(const parser::msprof::Capture& capture, const Sink& sink);

// Trace-event JSON, for Perfetto.
absl::Status WriteTimeline(const parser::msprof::Capture& capture, const Sink& sink);

inline constexpr std::string_view kRunTimelineName = "timeline.json";

// The same for any run, with each kernel's line and module. A rank without events has its mean
// step.
absl::Status WriteRunTimeline(const trace::Selection& selection,
                              std::span<const std::string> libraries, const Sink& sink);

// The vendor's unified SQLite database, with tables of fusions added.
absl::Status WriteDatabase(const parser::msprof::Capture& capture, const Sink& sink);

// A sentence for each set of core counters that is exported only as raw counts.
std::vector<std::string> NotesOnCounters(const parser::msprof::Capture& capture);

}  // namespace opblame::exporting
