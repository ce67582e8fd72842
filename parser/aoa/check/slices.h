// Traces a part of a value back to slices of the source.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "parser/aoa/check/session.h"
#include "parser/aoa/piece.h"

namespace opblame::parser::aoa {

// The whole of a tensor of this shape.
Box WholeBox(Shape shape);

// The pieces that make `region` of the value, or all of it if that is null, in Paddle's order.
// Fails if the value is broken, if only part of a reshaped tensor is needed, or past `kMaxPieces`.
absl::StatusOr<std::vector<Piece>> TraceSlices(const Session& session, ValueId value,
                                               const Box* region = nullptr);

}  // namespace opblame::parser::aoa
