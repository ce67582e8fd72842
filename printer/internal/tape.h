// Reads tapes, which piece.h describes.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "printer/internal/node.h"
#include "printer/internal/piece.h"

namespace opblame::printer::internal {

// The header of a small node that lies in its parent's tape, before its own tape. Such a node holds
// no kRef, and does not break groups.
struct Embedded {
  char op = kEmbedded;
  Node::Kind kind;
  int8_t value;
  uint8_t size;
  uint8_t flat_width;
  uint8_t flat_to_last_text;
  uint8_t broken_width;
  uint8_t broken_flags;
};

inline Embedded EmbeddedAt(const char* op) {
  Embedded embedded;
  std::memcpy(&embedded, op, sizeof(Embedded));
  return embedded;
}

inline bool IsText(char op) { return op >= ' '; }
inline bool IsNode(char op) { return op == kRef || op == kEmbedded; }

// A node, wherever it lies.
struct NodeView {
  GroupId group() const { return static_cast<GroupId>(value); }

  Node::Kind kind;
  bool breaks_groups;
  int64_t value;
  std::string_view tape;
};

inline NodeView NodeAt(const char* op) {
  if (*op == kRef) {
    const Node& node = *Target(op);
    return {node.kind, node.breaks_groups, node.value, node.tape()};
  }
  const Embedded node = EmbeddedAt(op);
  return {node.kind, false, node.value, {op + sizeof(Embedded), node.size}};
}

inline const char* NextOp(const char* op) {
  if (*op == kEmbedded) return op + sizeof(Embedded) + EmbeddedAt(op).size;
  return op + (*op == kRef ? kRefSize : 1);
}

// Of text or a line.
inline Extent ExtentOfLeaf(char op, Mode mode) {
  if (IsText(op)) return Extent::OfText(1);
  if (mode == Mode::kBroken || op == kHardLine) return {.flags = Extent::kEndsLine};
  return {.width = op == kLine ? 1 : 0};
}

inline Extent ExtentOfOp(const char* op, Mode mode) {
  if (*op == kRef) return mode == Mode::kFlat ? Target(op)->flat : Target(op)->broken;
  if (*op != kEmbedded) return *op == kEndOfPart ? Extent() : ExtentOfLeaf(*op, mode);
  const Embedded node = EmbeddedAt(op);
  if (mode == Mode::kFlat) return {node.flat_width, node.flat_to_last_text};
  return {node.broken_width, node.broken_width, node.broken_flags};
}

inline Extent ExtentOf(std::string_view tape, Mode mode) {
  Extent extent;
  for (const char* op = tape.begin(); op != tape.end(); op = NextOp(op)) {
    extent.Extend(ExtentOfOp(op, mode));
  }
  return extent;
}

// Removes the first part and its kEndOfPart from `tape`, and returns the part. A part is the tape
// of one Piece.
inline std::string_view TakePart(std::string_view& tape) {
  const size_t size = tape.front() == kRef ? kRefSize : tape.find(kEndOfPart);
  return std::exchange(tape, tape.substr(size + 1)).substr(0, size);
}

void ForEachRef(std::string_view tape, auto visit) {
  for (const char* op = tape.begin(); op != tape.end(); op = NextOp(op)) {
    if (*op == kRef) visit(Target(op));
  }
}

}  // namespace opblame::printer::internal
