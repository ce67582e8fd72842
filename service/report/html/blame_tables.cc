#include "service/report/html/blame_tables.h"

#include <array>
#include <optional>
#include <string>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "trace/blame.h"

namespace opblame::html {
namespace {

// In the order of the columns of `shares`.
constexpr std::array<std::pair<std::string_view, trace::BlameBy>, 6> kKindsOfOrigin = {{
    {"line", trace::BlameBy::kLine},
    {"operator", trace::BlameBy::kOperator},
    {"module", trace::BlameBy::kModule},
    {"type", trace::BlameBy::kType},
    {"class", trace::BlameBy::kClass},
    {"range", trace::BlameBy::kRange},
}};

class BlameWriter {
 public:
  BlameWriter(const report::Picture& picture, const GraphTables& graph, Strings& strings)
      : run_(picture.selection.run()),
        libraries_(picture.libraries),
        graph_(graph),
        strings_(strings) {}

  std::vector<v1::RecordedLine> Write(std::span<const trace::Cost> costs, Json& json) && {
    json.Key("origins").Open('{');
    for (size_t kind = 0; kind < kKindsOfOrigin.size(); ++kind)
      OriginsOf(kind, costs).Write(json.Key(kKindsOfOrigin[kind].first));
    json.Close('}').Field("rangesAreModules", ranges_are_modules_);
    Table table = {"cost",     "ns",     "flops", "bytes", "line",
                   "operator", "module", "type",  "class", "range"};
    for (const auto& [cost, ns, flops, bytes, of] : shares_)
      table.Add(cost, ns, flops, bytes, of[0], of[1], of[2], of[3], of[4], of[5]);
    table.Write(json.Key("shares"));
    return std::move(lines_);
  }

 private:
  struct Row {
    int64_t cost = 0;
    int64_t ns = 0;
    int64_t flops = 0;
    int64_t bytes = 0;
    std::array<int64_t, kKindsOfOrigin.size()> origins = {};
  };

  // Costliest first. Every kind of blame meets the same shares in the same order.
  Table OriginsOf(size_t kind, std::span<const trace::Cost> costs) {
    const trace::BlameBy by = kKindsOfOrigin[kind].second;
    size_t next = 0;
    const auto note = [&](const trace::Cost& cost, const trace::Share& share, trace::Math,
                          std::optional<size_t> entry) {
      if (kind == 0) shares_.push_back({&cost - costs.data(), share.ns, share.flops, share.bytes});
      shares_[next++].origins[kind] = entry ? static_cast<int64_t>(*entry) : kNoRow;
    };
    const trace::BlameReport report =
        trace::Blame(run_, costs, {.by = by, .libraries = libraries_}, note);
    ranges_are_modules_ = report.ranges_are_modules;

    Table table = {"name", "model", "file", "line", "node", "statement"};
    std::vector<int64_t> rows(report.entries.size());
    for (const trace::BlameEntry* entry : CostliestFirst(report)) {
      const bool is_line = by == trace::BlameBy::kLine && !entry->is_function;
      const trace::NodeId node = by == trace::BlameBy::kOperator ? entry->origin : trace::kNoNode;
      rows[entry - report.entries.data()] =
          is_line ? AddLine({entry->file, entry->line}, table)
                  : table.Add(strings_(entry->name), strings_(entry->model), strings_(entry->file),
                              entry->line, graph_.RowOf(node), kNoRow);
    }
    for (Row& share : shares_) {
      if (int64_t& origin = share.origins[kind]; origin != kNoRow) origin = rows[origin];
    }
    if (by == trace::BlameBy::kLine) AddLinesThatPayNothing(table);
    return table;
  }

  void AddLinesThatPayNothing(Table& table) {
    for (const trace::NodeId id : graph_.nodes()) {
      const trace::Node node = run_.graph.node(id);
      const bool is_line = node.kind == trace::NodeKind::kSourceLine ||
                           (node.kind == trace::NodeKind::kStatement && node.line > 0);
      if (is_line && !places_.contains(GraphTables::Place(node.file, node.line)))
        AddLine({node.file, node.line}, table);
    }
  }

  // A line has no name but its place.
  int64_t AddLine(const GraphTables::Place& place, Table& table) {
    places_.insert(place);
    v1::RecordedLine& line = lines_.emplace_back();
    line.mutable_source()->set_file(std::string(place.first));
    line.mutable_source()->set_line(place.second);
    const int64_t row = graph_.LineAt(place);
    if (row != kNoRow) {
      const trace::Node node = run_.graph.node(graph_.nodes()[row]);
      line.set_code(std::string(node.text));
      line.set_function(std::string(node.function));
      line.set_column(node.column);
      line.set_end_column(node.end_column);
    }
    return table.Add(0, 0, strings_(place.first), place.second, row, graph_.StatementAt(place));
  }

  const trace::Run& run_;
  const std::vector<std::string>& libraries_;
  const GraphTables& graph_;
  Strings& strings_;
  bool ranges_are_modules_ = false;
  std::vector<Row> shares_;
  absl::flat_hash_set<GraphTables::Place> places_;
  std::vector<v1::RecordedLine> lines_;
};

}  // namespace

std::vector<v1::RecordedLine> WriteBlame(const report::Picture& picture,
                                         std::span<const trace::Cost> costs,
                                         const GraphTables& graph, Strings& strings, Json& json) {
  return BlameWriter(picture, graph, strings).Write(costs, json);
}

}  // namespace opblame::html
