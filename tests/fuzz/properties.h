// What must hold of a parser's results, whatever it was given. Each check aborts if it does not.
#pragma once

#include <span>
#include <string_view>

#include "parser/aoa/diagnostic.h"
#include "parser/aoa/rules.h"
#include "parser/layout/records.h"
#include "parser/xla/module.h"
#include "service/ingest/run.h"

namespace opblame::fuzz {

void Require(bool holds, std::string_view promise);

void CheckRun(const ingest::Run& run);
void CheckCsv(std::string_view text);
void CheckJson(std::string_view text);
void CheckModule(const parser::xla::Module& module);
void CheckDiagnostics(std::span<const parser::aoa::Diagnostic> diagnostics,
                      const parser::aoa::Rules& rules);
void CheckRecords(std::span<const parser::DocRecord> records);
void CheckRecords(std::span<const parser::TreeRecord> records);

}  // namespace opblame::fuzz
