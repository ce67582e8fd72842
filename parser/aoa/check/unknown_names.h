// Reports names that nothing has: those that statements read, and patterns that match nothing.
#pragma once

#include <string>
#include <string_view>

#include "parser/aoa/check/detective.h"
#include "parser/aoa/check/session.h"

namespace opblame::parser::aoa {

void ReportUnknownReads(Session& session, Detective& detective);

// Reports that the unmatched rule of `lead` is an error, since `victim` suffers the `harm`, which
// continues "..., so `victim` ".
void ReportHarmOfUnmatched(Session& session, Detective& detective, const Detective::Lead& lead,
                           Name victim, std::string_view harm);

// Healthy rules have optional ones too, so without such harm these are warnings.
void ReportUnmatchedRules(Session& session, Detective& detective);

}  // namespace opblame::parser::aoa
