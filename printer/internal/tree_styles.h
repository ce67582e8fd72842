// How each TreeStyle spells one line. render_tree.cc walks the tree, and calls on these for:
//
//   Guides(depth)               The start of a line.
//   TryOneLine(edge, depth)     Writes the whole of the edge's value, or returns false.
//   Header(edge)                The first line of a container whose children follow.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "printer/internal/output.h"
#include "printer/internal/tree_view.h"

namespace opblame::printer::internal {

class AutographStyle {
 public:
  AutographStyle(const TreeView& view, const TreeOptions& options, Output& output);

  void Guides(size_t depth);
  bool TryOneLine(const TreeView::Edge& edge, size_t depth);
  void Header(const TreeView::Edge& edge);

 private:
  void Paint(std::string_view text, Style style);
  void Name(const TreeView::Edge& edge);
  void Scalar(const TreeView::Edge& edge);

  const TreeView& view_;
  const bool is_ansi_;
  Output& output_;
  std::string guides_;
  std::string quoted_;  // Kept for its capacity.
};

class ReadableStyle {
 public:
  ReadableStyle(const TreeView& view, const TreeOptions& options, Output& output);

  void Guides(size_t depth);
  bool TryOneLine(const TreeView::Edge& edge, size_t depth);
  void Header(const TreeView::Edge& edge);

 private:
  template <typename Pen>
  bool Spell(const TreeView::Edge& root, size_t depth, Pen& pen);

  const TreeView& view_;
  const int64_t width_;
  Output& output_;
  std::string guides_;
  int64_t guides_width_ = 0;  // On the current line.
  std::vector<TreeView::Cursor> open_;
};

}  // namespace opblame::printer::internal
