// The tables of a diff, which text and Markdown share.
#pragma once

#include "opblame/v1/diff.pb.h"
#include "printer/doc.h"

namespace opblame::views {

// A row for each kernel: "-" for those that were there, and "+" for those that are.
printer::Doc KernelRows(const v1::Change& change, int width);

// The lines that the change is about, as they are now. Empty if their text is not recorded.
printer::Doc CodeRows(const v1::Change& change, int width);

// The first few timing changes, and all that are too slow.
printer::Doc TimingRows(const v1::DiffResponse& response, int width);

}  // namespace opblame::views
