// Reports names that nothing has: those that statements read, and patterns that match nothing.
#pragma once

#include <string>
#include <string_view>

#include "parser/aoa/check/cause_finder.h"
#include "parser/aoa/check/session.h"

namespace opblame::parser::aoa {

void ReportUnknownReads(Session& session, CauseFinder& causes);

// Reports that the unmatched rule of `lead` is an error, since `victim` suffers the `harm`, which
// continues "..., so `victim` ".
void ReportHarmOfUnmatched(Session& session, CauseFinder& causes, const CauseFinder::Lead& lead,
                           Name victim, std::string_view harm);

// Healthy rules have optional ones too, so without such harm these are warnings.
void ReportUnmatchedRules(Session& session, CauseFinder& causes);

}  // namespace opblame::parser::aoa
