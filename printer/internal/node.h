// The allocated part of a document. Each node knows its extent from the moment that it is built,
// so layout decides a group without looking inside it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "printer/doc.h"
#include "printer/internal/piece.h"
#include "printer/style.h"

namespace opblame::printer::internal {

// Widths stop growing here, so that the sum of two never overflows.
constexpr int32_t kMaxWidth = (1 << 30) - 1;

enum class Mode : uint8_t { kFlat, kBroken };

// How far a document reaches before its first newline.
struct Extent {
  // Adds what comes after this on the line.
  void Extend(const Extent& next) {
    if (ends_line) return;
    if (next.to_last_text > 0) to_last_text = std::min(width + next.to_last_text, kMaxWidth);
    width = std::min(width + next.width, kMaxWidth);
    ends_line = next.ends_line;
    meets_broken_group |= next.meets_broken_group;
    is_lower_bound |= next.is_lower_bound;
  }

  int32_t width = 0;
  int32_t to_last_text = 0;  // Without the flat lines at its end, which a newline would trim.
  bool ends_line = false;
  bool meets_broken_group = false;
  bool is_lower_bound = false;  // It holds an IfBreak on a named group, which only layout knows.
};

// A header followed in memory by its children, or for kText by its bytes. It is changed only while
// one Doc alone refers to it.
struct Node {
  enum class Kind : uint8_t {
    kText,
    kIfBreak,  // The children are the broken and the flat form.
    kFill,     // The children are item, separator, item...
    kPrefix,   // The first child is the prefix, and the rest are concatenated.
    // The rest concatenate their children.
    kConcat,
    kGroup,
    kNest,
    kAlign,
    kStyled,
    kAnnotated,
  };

  Piece* pieces() { return reinterpret_cast<Piece*>(this + 1); }
  std::span<const Piece> children() const {
    return {reinterpret_cast<const Piece*>(this + 1), kind == Kind::kText ? 0 : size};
  }
  std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  GroupId group() const { return static_cast<GroupId>(value); }

  std::atomic<uint32_t> references = 1;
  Kind kind = Kind::kConcat;
  Style style = Style::kPlain;
  bool breaks_groups = false;  // It holds a hard line or a broken group.
  Extent flat;
  Extent broken;
  int64_t value = 0;  // The columns of a nest, or the id of a group or an annotation.
  size_t size = 0;
  union {
    size_t capacity = 0;
    Node* next_to_free;
  };
};

inline Extent ExtentOf(const Piece& piece, Mode mode) {
  if (piece.kind == Piece::Kind::kText) return {piece.width, piece.width};
  if (piece.is_node()) return mode == Mode::kFlat ? piece.node()->flat : piece.node()->broken;
  if (mode == Mode::kBroken || piece.kind == Piece::Kind::kHardLine) return {.ends_line = true};
  return {.width = piece.kind == Piece::Kind::kLine ? 1 : 0};
}

inline bool BreaksGroups(const Piece& piece) {
  return piece.is_node() ? piece.node()->breaks_groups : piece.kind == Piece::Kind::kHardLine;
}

// An empty node with room for `capacity` children.
Node* NewNode(Node::Kind kind, size_t capacity);

// `node`, perhaps moved, with room for more children.
Node* Grow(Node* node);

// Adds a child, for which there must be room, and takes over its reference.
inline void AddChild(Node& node, const Piece& child) {
  node.pieces()[node.size++] = child;
  node.flat.Extend(ExtentOf(child, Mode::kFlat));
  node.broken.Extend(ExtentOf(child, Mode::kBroken));
  node.breaks_groups |= BreaksGroups(child);
}

Piece VerbatimText(std::string_view text);

struct Access {
  static const Piece& Peek(const Doc& doc) { return doc.piece_; }
  static Piece Take(Doc doc) { return std::exchange(doc.piece_, {}); }
  static Doc Adopt(Piece piece) { return Doc(piece); }
  static Doc Adopt(Node* node) { return Doc(Piece::Of(node)); }
};

}  // namespace opblame::printer::internal
