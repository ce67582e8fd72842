// The part of a run's graph that its page names, so one model's page says nothing of another.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "service/report/html/json.h"
#include "service/report/html/table.h"
#include "trace/graph.h"

namespace opblame::html {

class GraphTables {
 public:
  using Place = std::pair<std::string_view, int32_t>;  // A file and a line.

  // Takes these kernels, the statements of their models, and all that they were made from.
  GraphTables(const trace::Graph& graph, std::span<const trace::NodeId> kernels);

  const std::vector<trace::NodeId>& nodes() const { return nodes_; }

  // Each gives a position in nodes(), or kNoRow.
  int64_t RowOf(trace::NodeId id) const { return id == trace::kNoNode ? kNoRow : rows_[id]; }
  int64_t LineAt(const Place& place) const { return Find(lines_, place); }
  int64_t StatementAt(const Place& place) const { return Find(statements_, place); }

  // The members `nodes` and `steps`.
  void Write(Strings& strings, Json& json) const;

 private:
  using Places = absl::flat_hash_map<Place, int64_t>;

  static int64_t Find(const Places& places, const Place& place);
  void Take(trace::NodeId id);

  const trace::Graph& graph_;
  std::vector<trace::NodeId> nodes_;
  std::vector<int64_t> rows_;  // By node.
  Places lines_;
  Places statements_;
};

}  // namespace opblame::html
