#pragma once

#include "parser/msprof/capture.h"

namespace opblame::parser::msprof {

// Gives each kernel its fusion, which has its name and model; adds a kernel for each fusion that
// was never launched; and marks the kernels that the compiler inserted.
void ExplainKernels(Capture& capture);

}  // namespace opblame::parser::msprof
