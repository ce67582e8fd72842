// Shapes and dtypes of the primitives' results.
#pragma once

#include <span>

#include "parser/aoa/check/operation.h"
#include "parser/aoa/check/session.h"

namespace opblame::parser::aoa {

// The value, still without a name, that each output of `statement` gets from `inputs`. If they
// do not suit the operation, that is reported and the value is `kBroken`.
Value Apply(Session& session, const Statement& statement, const Operation& operation,
            std::span<const ValueId> inputs);

}  // namespace opblame::parser::aoa
