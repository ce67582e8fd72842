#pragma once

#include "opblame/v1/aoa.pb.h"
#include "printer/doc.h"

namespace opblame::views {

printer::Doc AoaDiagnosticsView(
    const google::protobuf::RepeatedPtrField<v1::AoaDiagnostic>& diagnostics, int width);

printer::Doc View(const v1::CheckAoaResponse& response, int width);
printer::Doc View(const v1::ExpandAoaResponse& response, int width);
printer::Doc View(const v1::TraceAoaTensorResponse& response, int width);

}  // namespace opblame::views
