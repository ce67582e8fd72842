#include <string>

#include "service/api/analysis.h"
#include "service/api/messages.h"
#include "service/ingest/run_file.h"
#include "service/status_macros.h"

namespace opblame::api {
namespace {

using v1::RunFile;

void AddGraph(const trace::Graph& graph, RunFile& file) {
  for (trace::NodeId id = 0; id < graph.node_count(); ++id) {
    const trace::Node node = graph.node(id);
    RunFile::Node& message = *file.add_nodes();
    message.set_kind(ToMessage(node.kind));
    message.set_text(std::string(node.text));
    message.set_op_type(std::string(node.op_type));
    message.set_role(ToMessage(node.role));
    message.set_model(std::string(node.scope.model));
    message.set_compilation(std::string(node.scope.compilation));
    message.set_module(std::string(node.scope.module));
    if (node.match_key != node.text) message.set_match_key(std::string(node.match_key));
    message.set_file(std::string(node.file));
    message.set_line(node.line);
  }
  for (trace::StepId id = 0; id < graph.step_count(); ++id) {
    const trace::Step step = graph.step(id);
    RunFile::Step& message = *file.add_steps();
    message.set_from(step.from);
    message.set_to(step.to);
    message.set_pass(std::string(step.pass));
    message.set_evidence(ToMessage(step.evidence));
  }
}

void AddCosts(const Run& run, RunFile& file) {
  for (const KernelStats& stats : run.stats) {
    RunFile::Timing& timing = *file.mutable_nodes(static_cast<int>(stats.kernel))->add_timings();
    timing.set_rank(stats.rank);
    timing.set_run_count(stats.timing.run_count);
    timing.set_total_ns(stats.timing.total_ns);
    timing.set_min_ns(stats.timing.min_ns);
    timing.set_max_ns(stats.timing.max_ns);
  }
  for (const auto& [kernel, memory] : run.memory) {
    *file.mutable_nodes(static_cast<int>(kernel))->mutable_memory() = ToMessage(memory);
  }
}

void Describe(const Rank& rank, RunFile::Rank& message) {
  message.set_number(rank.number);
  message.set_source(rank.source);
  message.set_host(rank.host);
  message.set_device(rank.device);
  message.set_chip(rank.chip);
  message.set_unjoined_ns(rank.unjoined_ns);
}

void Describe(const FusionRecord& record, RunFile::FusionRecord& message) {
  message.set_kernel(record.kernel);
  message.set_rank(record.rank);
  message.set_level(record.level);
  message.set_type(record.type);
  message.set_thread_id(record.thread);
  message.set_timestamp_ticks(record.tick);
  message.set_time_ns(record.time_ns);
  if (record.model_id) message.set_model_id(*record.model_id);
  *message.mutable_memory() = ToMessage(record.memory);
}

}  // namespace

absl::StatusOr<RunFile> SaveRun(const Context& context, const v1::SaveRunRequest& request) {
  ASSIGN_OR_RETURN(const auto loaded, LoadRun(context, request.run()));
  const Run& run = *loaded;
  RunFile file;
  file.set_api_version(std::string(ingest::kRunFileVersion));
  file.set_format(run.format);
  for (const Rank& rank : run.ranks) Describe(rank, *file.add_ranks());
  AddGraph(run.graph, file);
  AddCosts(run, file);
  for (const FusionRecord& record : run.fusion_records)
    Describe(record, *file.add_fusion_records());
  *file.mutable_problems() = ToMessage(run.problems);
  file.mutable_notes()->Add(run.notes.begin(), run.notes.end());
  return file;
}

}  // namespace opblame::api
