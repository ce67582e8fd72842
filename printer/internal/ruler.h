// Measures parts of a document during layout, when the modes of named groups are known.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "printer/internal/node.h"
#include "printer/internal/output.h"

namespace opblame::printer::internal {

class Ruler {
 public:
  // The work of measuring is charged to `output`.
  explicit Ruler(Output& output) : output_(output) {}

  // Constant time, unless the piece holds an IfBreak on a named group. Its exact extent is then
  // still marked as a lower bound, and holds for as long as version() stays the same.
  Extent Measure(const Piece& piece, Mode mode) {
    const Extent extent = ExtentOf(piece, mode);
    return extent.is_lower_bound ? MeasureInside(*piece.node(), mode) : extent;
  }

  // The children of `node` that are laid out, when it is in `mode`.
  std::span<const Piece> ShownChildren(const Node& node, Mode mode) const {
    if (node.kind == Node::Kind::kPrefix) return node.children().subspan(1);
    if (node.kind != Node::Kind::kIfBreak) return node.children();
    const bool broken = node.group() == GroupId::kNone ? mode == Mode::kBroken
                                                       : broken_groups_.contains(node.group());
    return node.children().subspan(broken ? 0 : 1, 1);
  }

  void SetMode(GroupId group, Mode mode);
  uint32_t version() const { return version_; }

 private:
  struct Measured {
    Extent extent;
    uint32_t version;
  };

  Extent MeasureInside(const Node& root, Mode root_mode);

  Output& output_;
  absl::flat_hash_set<GroupId> broken_groups_;
  absl::flat_hash_map<std::pair<const Node*, Mode>, Measured> measured_;
  uint32_t version_ = 0;
};

}  // namespace opblame::printer::internal
