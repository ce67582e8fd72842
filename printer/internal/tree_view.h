// The part of a tree that the options leave to be seen.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "printer/internal/output.h"
#include "printer/internal/tree_data.h"
#include "printer/render_tree.h"

namespace opblame::printer::internal {

class TreeView {
 public:
  using Edge = TreeData::Edge;
  using Kind = TreeData::Kind;
  using Symbol = TreeData::Symbol;
  using Value = TreeData::Value;

  // How far a walk has come through the children of one container.
  struct Cursor {
    const Value* container;
    const Edge* next;
    const Edge* end;
    size_t cut_items;  // Those past `end`.
    size_t shown = 0;
  };

  // The work of walking is charged to `output`.
  TreeView(const TreeData& data, const TreeOptions& options, Output& output)
      : data_(data),
        options_(options),
        max_depth_(options.max_depth > 0 ? options.max_depth : kNoCap),
        max_items_(options.max_items > 0 ? options.max_items : kNoCap),
        output_(output) {}

  const Value& ValueOf(const Edge& edge) const { return data_.values[edge.value]; }
  const Symbol& NameOf(const Edge& edge) const { return data_.symbols[edge.name]; }
  const Symbol& TextOf(const Value& value) const { return data_.symbols[value.symbol]; }

  // Whether a container at `depth` has its children shown.
  bool Opens(size_t depth) const { return depth < max_depth_; }

  // Builds the cursor in place, as copying a new one is slow enough to show.
  void Open(const Value& container, Cursor& cursor) const {
    const std::span<const Edge> edges = data_.EdgesOf(container);
    const size_t count =
        container.kind == Kind::kNode ? edges.size() : std::min(edges.size(), max_items_);
    cursor = {&container, edges.data(), edges.data() + count, edges.size() - count};
  }

  bool HasShownChild(const Value& container) const {
    Cursor cursor;
    Open(container, cursor);
    return Next(cursor) != nullptr;
  }

  // The next child that is shown, or null.
  const Edge* Next(Cursor& cursor) const {
    while (cursor.next != cursor.end) {
      output_.Spend(kStepsPerNode);
      const Edge* edge = cursor.next++;
      if (cursor.container->kind == Kind::kNode && IsHiddenField(*edge)) continue;
      ++cursor.shown;
      return edge;
    }
    return nullptr;
  }

 private:
  static constexpr size_t kNoCap = std::numeric_limits<size_t>::max();

  bool IsHiddenField(const Edge& edge) const {
    if (options_.hide_annotations && NameOf(edge).raw.starts_with("__")) return true;
    if (!options_.hide_empty) return false;
    const Value& value = ValueOf(edge);
    if (value.kind == Kind::kList || value.kind == Kind::kTuple) return value.edge_count == 0;
    return value.kind == Kind::kNone || value.kind == Kind::kUnset;
  }

  const TreeData& data_;
  const TreeOptions options_;
  const size_t max_depth_;
  const size_t max_items_;
  Output& output_;
};

inline std::string_view Opener(const TreeData::Value& container) {
  return container.kind == TreeData::Kind::kList ? "[" : "(";
}

inline std::string_view Closer(const TreeData::Value& container) {
  return container.kind == TreeData::Kind::kList ? "]" : ")";
}

inline std::string CutItemsNote(size_t count) { return "… " + std::to_string(count) + " more"; }

}  // namespace opblame::printer::internal
