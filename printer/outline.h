// Hierarchies drawn with box guides.
#pragma once

#include <vector>

#include "printer/doc.h"

namespace opblame::printer {

// `head`, with each child on a branch under it. A child may take several lines, and may be an
// outline itself. The guides start at the indentation, and there is no newline at the end.
//
//   Outline("fused_33", {Outline("add", {"model.py:41"}), "relu"})
//
//   fused_33
//   ├─ add
//   │  └─ model.py:41
//   └─ relu
Doc Outline(Doc head, std::vector<Doc> children);

}  // namespace opblame::printer
