// Measures parts of a document during layout, when the modes of named groups are known.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "printer/internal/node.h"
#include "printer/internal/output.h"
#include "printer/internal/tape.h"

namespace opblame::printer::internal {

class Ruler {
 public:
  // The work of measuring is charged to `output`.
  explicit Ruler(Output& output) : output_(output) {}

  // Constant time, unless the op leads to an IfBreak on a named group. Its exact extent is then
  // still marked as a lower bound, and holds for as long as version() stays the same.
  Extent Measure(const char* op, Mode mode) {
    const Extent extent = ExtentOfOp(op, mode);
    return extent.is_lower_bound() ? MeasureInside(op, mode) : extent;
  }

  // The part of the node's tape that is laid out, when it is in `mode`.
  std::string_view ShownTape(const NodeView& node, Mode mode) const {
    std::string_view tape = node.tape;
    if (node.kind != Node::Kind::kIfBreak && node.kind != Node::Kind::kPrefix) return tape;
    const std::string_view first = TakePart(tape);
    const bool shows_first = node.kind == Node::Kind::kIfBreak && IsBroken(node.group(), mode);
    return shows_first ? first : TakePart(tape);
  }

  void SetMode(GroupId group, Mode mode);
  uint32_t version() const { return version_; }

 private:
  struct Measured {
    Extent extent;
    uint32_t version;
  };

  bool IsBroken(GroupId group, Mode mode) const {
    return group == GroupId::kNone ? mode == Mode::kBroken : broken_groups_.contains(group);
  }

  Extent MeasureInside(const char* root, Mode root_mode);

  Output& output_;
  absl::flat_hash_set<GroupId> broken_groups_;
  absl::flat_hash_map<std::pair<const Node*, Mode>, Measured> measured_;
  uint32_t version_ = 0;
};

}  // namespace opblame::printer::internal
