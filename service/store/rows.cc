#include "service/store/rows.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "service/status_macros.h"

namespace opblame::store {
namespace {

using sqlite::Database;
using sqlite::Inserter;
using sqlite::Row;
using trace::NodeId;

// In the order of the enumerations.
constexpr std::array<std::string_view, 4> kKinds = {"line", "statement", "operator", "kernel"};
constexpr std::array<std::string_view, 5> kRoles = {"", "fusion", "single", "renamed", "inserted"};

template <typename Enum>
Enum ValueNamed(const auto& names, std::string_view name) {
  return static_cast<Enum>((std::ranges::find(names, name) - names.begin()) % names.size());
}

absl::Status WriteGraph(Database& database, int64_t run_id, const trace::Graph& graph) {
  Inserter nodes(database, "nodes");
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const trace::Node node = graph.node(id);
    nodes.Add({run_id, id, kKinds[static_cast<size_t>(node.kind)], node.text, node.op_type,
               kRoles[static_cast<size_t>(node.role)], node.scope.model, node.scope.compilation,
               node.scope.module,
               node.match_key == node.text ? std::nullopt : std::optional(node.match_key),
               node.file, node.line});
  }
  RETURN_IF_ERROR(nodes.Finish());
  Inserter steps(database, "steps");
  for (trace::StepId id = 0; id < graph.step_count(); ++id) {
    const trace::Step step = graph.step(id);
    steps.Add(
        {run_id, id, step.from, step.to, step.pass, step.evidence == trace::Evidence::kInferred});
  }
  return steps.Finish();
}

absl::Status WriteCosts(Database& database, int64_t run_id, const Run& run) {
  Inserter stats(database, "kernel_stats");
  for (const auto& [kernel, rank, timing] : run.stats) {
    stats.Add(
        {run_id, rank, kernel, timing.run_count, timing.total_ns, timing.min_ns, timing.max_ns});
  }
  RETURN_IF_ERROR(stats.Finish());
  Inserter memory(database, "kernel_memory");
  for (NodeId id = 0; id < run.graph.node_count(); ++id) {  // Rows go in fastest in key order.
    const auto found = run.memory.find(id);
    if (found == run.memory.end()) continue;
    const auto& [input, output, weight, workspace, total] = found->second;
    memory.Add({run_id, id, input, output, weight, workspace, total});
  }
  return memory.Finish();
}

// Inserts a row for each item, by calling `add(inserter, index, item)`.
absl::Status WriteList(Database& database, std::string_view table, const auto& items,
                       const auto& add) {
  Inserter inserter(database, table);
  for (size_t i = 0; i < items.size(); ++i) add(inserter, i, items[i]);
  return inserter.Finish();
}

class RowReader {
 public:
  RowReader(Database& database, int64_t run_id, Run& run)
      : database_(database), run_id_(run_id), run_(run) {}

  absl::Status ReadAll() {
    Read("ranks", "rank", &RowReader::AddRank);
    Read("nodes", "id", &RowReader::AddNode);
    Read("steps", "id", &RowReader::AddStep);
    Read("kernel_stats", "rank, node_id", &RowReader::AddStats);
    Read("kernel_memory", "node_id", &RowReader::AddMemory);
    Read("fusion_records", "id", &RowReader::AddFusionRecord);
    Read("problems", "id", &RowReader::AddProblem);
    Read("notes", "id", &RowReader::AddNote);
    return status_;
  }

 private:
  // `add` says whether the row fits the rows before it.
  void Read(std::string_view table, std::string_view order, bool (RowReader::*add)(Row&)) {
    if (!status_.ok()) return;
    bool fits = true;
    status_ =
        database_.Query(fmt::format("SELECT * FROM {} WHERE run_id = ? ORDER BY {}", table, order),
                        {run_id_}, [&](Row row) {
                          row.Int();
                          fits = fits && (this->*add)(row);
                        });
    if (fits) return;
    status_ = absl::DataLossError(
        fmt::format("{}: rows of `{}` with run_id {} do not fit the graph; import the run again",
                    database_.path(), table, run_id_));
  }

  bool IsNode(NodeId id) const { return id < run_.graph.node_count(); }

  static Memory MemoryIn(Row& row) {
    return {row.Int<uint64_t>(), row.Int<uint64_t>(), row.Int<uint64_t>(), row.Int<uint64_t>(),
            row.Int<uint64_t>()};
  }

  bool AddRank(Row& row) {
    run_.ranks.push_back({row.Int<int32_t>(), row.String(), row.String(), row.Int<int32_t>(),
                          row.String(), row.Int(), row.Int()});
    return true;
  }

  bool AddNode(Row& row) {
    const auto id = row.Int<NodeId>();
    trace::Node node = {ValueNamed<trace::NodeKind>(kKinds, row.Text()),
                        row.Text(),
                        row.Text(),
                        ValueNamed<trace::Role>(kRoles, row.Text()),
                        {row.Text(), row.Text(), row.Text()},
                        row.Text(),
                        row.Text(),
                        row.Int<int32_t>()};
    if (node.match_key.data() == nullptr) node.match_key = node.text;
    return run_.graph.AddNode(node) == id;
  }

  bool AddStep(Row& row) {
    row.Int();
    const trace::Step step = {
        row.Int<NodeId>(), row.Int<NodeId>(), row.Text(),
        row.Int<bool>() ? trace::Evidence::kInferred : trace::Evidence::kRecorded};
    if (!IsNode(step.from) || !IsNode(step.to)) return false;
    run_.graph.AddStep(step);
    return true;
  }

  bool AddStats(Row& row) {
    const auto rank = row.Int<int32_t>();
    run_.stats.push_back({row.Int<NodeId>(), rank, {row.Int(), row.Int(), row.Int(), row.Int()}});
    return IsNode(run_.stats.back().kernel);
  }

  bool AddMemory(Row& row) {
    const auto id = row.Int<NodeId>();
    run_.memory[id] = MemoryIn(row);
    return IsNode(id);
  }

  bool AddFusionRecord(Row& row) {
    row.Int();
    run_.fusion_records.push_back({row.Int<NodeId>(), row.Int<int32_t>(), row.Int<int32_t>(),
                                   row.String(), row.Int<uint32_t>(), row.Int<uint64_t>(),
                                   row.Int(), row.OptionalInt<uint32_t>(), MemoryIn(row)});
    return IsNode(run_.fusion_records.back().kernel);
  }

  bool AddProblem(Row& row) {
    row.Int();
    const parser::Problem problem = {row.String(), row.Int<uint64_t>(), row.String(), row.String(),
                                     row.OptionalInt<uint64_t>()};
    run_.problems.Add(problem.kind, {problem.file, problem.offset}, problem.message, problem.count);
    return true;
  }

  bool AddNote(Row& row) {
    row.Int();
    run_.notes.push_back(row.String());
    return true;
  }

  Database& database_;
  const int64_t run_id_;
  Run& run_;
  absl::Status status_;
};

}  // namespace

absl::Status WriteRows(Database& database, int64_t run_id, const Run& run) {
  RETURN_IF_ERROR(WriteGraph(database, run_id, run.graph));
  RETURN_IF_ERROR(WriteCosts(database, run_id, run));
  RETURN_IF_ERROR(
      WriteList(database, "ranks", run.ranks, [&](Inserter& rows, size_t, const Rank& rank) {
        rows.Add({run_id, rank.number, rank.source, rank.host, rank.device, rank.chip,
                  rank.total_ns, rank.unjoined_ns});
      }));
  RETURN_IF_ERROR(WriteList(database, "fusion_records", run.fusion_records,
                            [&](Inserter& rows, size_t id, const FusionRecord& record) {
                              const auto& [input, output, weight, workspace, total] = record.memory;
                              rows.Add({run_id, id, record.kernel, record.rank, record.level,
                                        record.type, record.thread, record.tick, record.time_ns,
                                        record.model_id, input, output, weight, workspace, total});
                            }));
  RETURN_IF_ERROR(WriteList(database, "problems", run.problems.list(),
                            [&](Inserter& rows, size_t id, const parser::Problem& problem) {
                              rows.Add({run_id, id, problem.kind, problem.count, problem.message,
                                        problem.file, problem.offset});
                            }));
  return WriteList(
      database, "notes", run.notes,
      [&](Inserter& rows, size_t id, const std::string& note) { rows.Add({run_id, id, note}); });
}

absl::Status ReadRows(Database& database, int64_t run_id, Run& run) {
  return RowReader(database, run_id, run).ReadAll();
}

}  // namespace opblame::store
