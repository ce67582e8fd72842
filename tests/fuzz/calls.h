// The RPC handlers as fuzz targets.
//
// The first file is a byte that picks the method, and then the request. The others are the upload.
#pragma once

#include <span>

#include "parser/io/file.h"

namespace opblame::fuzz {

// Those that take a run. The upload is also in the store, as the run `r`.
void CallOnRuns(std::span<const parser::File> files);

// Those for AOA, tracebacks and the printer.
void CallOnTexts(std::span<const parser::File> files);

}  // namespace opblame::fuzz
