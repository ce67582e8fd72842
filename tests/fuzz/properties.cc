#include "tests/fuzz/properties.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <vector>

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "parser/io/text.h"
#include "trace/blame.h"

namespace opblame::fuzz {
namespace {

// The API cannot carry any other text.
void CheckTexts(std::initializer_list<std::string_view> texts) {
  Require(std::ranges::all_of(texts, parser::IsValidUtf8), "a run's texts are UTF-8");
}

void CheckBlame(const trace::Graph& graph, const std::map<trace::NodeId, int64_t>& totals) {
  std::vector<trace::KernelTime> times;
  times.reserve(totals.size());
  for (const auto& [kernel, ns] : totals) times.push_back({kernel, ns});
  for (const auto by : {trace::BlameBy::kOperator, trace::BlameBy::kLine}) {
    const trace::BlameReport report = trace::Blame(graph, times, {by});
    int64_t ns = report.unattributed_ns;
    for (const trace::BlameEntry& entry : report.entries) ns += entry.estimated_ns;
    Require(ns == report.total_ns, "estimates and unattributed time add up to the total");
  }
}

}  // namespace

void Require(bool holds, std::string_view promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

void CheckRun(const ingest::Run& run) {
  for (trace::NodeId id = 0; id < run.graph.node_count(); ++id) {
    const trace::Node node = run.graph.node(id);
    CheckTexts({node.text, node.op_type, node.scope.model, node.scope.compilation,
                node.scope.module, node.match_key, node.file});
  }
  for (trace::StepId id = 0; id < run.graph.step_count(); ++id)
    CheckTexts({run.graph.step(id).pass});
  for (const parser::Problem& problem : run.problems.list())
    CheckTexts({problem.kind, problem.message, problem.file});
  for (const std::string& note : run.notes) CheckTexts({note});
  CheckTexts({run.format});

  std::map<int32_t, int64_t> left_ns;
  for (const trace::Rank& rank : run.ranks) {
    CheckTexts({rank.source, rank.host, rank.chip});
    Require(left_ns.empty() || left_ns.rbegin()->first < rank.number, "ranks are in order");
    left_ns[rank.number] = rank.total_ns;
  }
  std::map<trace::NodeId, int64_t> totals;
  for (const KernelStats& stats : run.stats) {
    Require(run.graph.kind(stats.kernel) == trace::NodeKind::kKernel, "only kernels have times");
    Require(stats.timing.total_ns >= 0, "no time is negative");
    Require(left_ns.contains(stats.rank), "a time's rank is listed");
    left_ns[stats.rank] -= stats.timing.total_ns;
    totals[stats.kernel] += stats.timing.total_ns;
  }
  for (const auto& [rank, ns] : left_ns) Require(ns == 0, "a rank's total is that of its kernels");
  CheckBlame(run.graph, totals);
}

void CheckCsv(std::string_view text) {
  bool is_quoted = false;
  size_t commas = 0;
  size_t heading_commas = 0;
  for (const char character : text) {
    is_quoted ^= character == '"';
    if (is_quoted) continue;
    if (character == ',') ++commas;
    if (character != '\n') continue;
    if (heading_commas == 0) heading_commas = commas;
    Require(commas == heading_commas, "each row has a cell for each column");
    commas = 0;
  }
  Require(!is_quoted && parser::IsValidUtf8(text), "a table is whole, and UTF-8");
}

void CheckJson(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::BaseReaderHandler<> ignore;
  Require(
      !rapidjson::Reader().Parse<rapidjson::kParseValidateEncodingFlag>(stream, ignore).IsError(),
      "a timeline is JSON");
}

void CheckModule(const parser::xla::Module& module) {
  const size_t count = module.computations.size();
  Require(count == 0 || module.entry < count, "the entry is a computation");
  for (size_t i = 0; i < module.frames.size(); ++i)
    Require(module.frames[i].caller < i, "a caller precedes its frame");
  for (const parser::xla::Computation& computation : module.computations) {
    for (const parser::xla::Instruction& instruction : computation.instructions) {
      Require(instruction.frame < module.frames.size(), "an instruction's frame exists");
      for (const uint32_t callee : instruction.callees) Require(callee < count, "a callee exists");
    }
  }
}

void CheckDiagnostics(std::span<const parser::aoa::Diagnostic> diagnostics,
                      const parser::aoa::Rules& rules) {
  for (const parser::aoa::Diagnostic& diagnostic : diagnostics) {
    Require(diagnostic.rule < std::ssize(rules.list), "a diagnostic's rule exists");
    for (const parser::aoa::Label& label : diagnostic.labels)
      Require(label.begin <= label.end && label.end <= label.text.size(), "a label is in its line");
  }
}

void CheckRecords(std::span<const parser::DocRecord> records) {
  Require(!records.empty(), "a document has a root");
  for (size_t i = 0; i < records.size(); ++i) {
    for (const uint32_t child : records[i].children) Require(child < i, "children come first");
  }
}

void CheckRecords(std::span<const parser::TreeRecord> records) {
  Require(!records.empty(), "a tree has a root");
  for (size_t i = 0; i < records.size(); ++i) {
    for (const auto& child : records[i].children) Require(child.index < i, "children come first");
  }
}

}  // namespace opblame::fuzz
