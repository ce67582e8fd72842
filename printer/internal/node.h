// The allocated part of a document. Each node knows its extent from the moment that it is built,
// so layout decides a group without looking inside it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

#include "printer/doc.h"
#include "printer/internal/piece.h"

namespace opblame::printer::internal {

// Widths stop growing here, so that the sum of two never overflows.
constexpr int32_t kMaxWidth = (1 << 30) - 1;

inline int32_t ClampWidth(int64_t width) {
  return static_cast<int32_t>(std::min<int64_t>(width, kMaxWidth));
}

enum class Mode : uint8_t { kFlat, kBroken };

// How far a document reaches before its first newline.
struct Extent {
  static constexpr uint32_t kEndsLine = 1;
  static constexpr uint32_t kMeetsBrokenGroup = 2;
  // It holds an IfBreak on a named group, whose mode only layout knows.
  static constexpr uint32_t kLowerBound = 4;

  static Extent OfText(int64_t width) { return {ClampWidth(width), ClampWidth(width)}; }

  // Adds what comes after this on the line.
  void Extend(const Extent& next) {
    if (ends_line()) return;
    if (next.to_last_text > 0) to_last_text = std::min(width + next.to_last_text, kMaxWidth);
    width = std::min(width + next.width, kMaxWidth);
    flags |= next.flags;
  }

  bool ends_line() const { return (flags & kEndsLine) != 0; }
  bool meets_broken_group() const { return (flags & kMeetsBrokenGroup) != 0; }
  bool is_lower_bound() const { return (flags & kLowerBound) != 0; }

  int32_t width = 0;
  int32_t to_last_text = 0;  // Without the flat lines at its end, which a newline would trim.
  uint32_t flags = 0;
};

// A header, followed in memory by a tape. It is changed only while one Doc alone refers to it.
struct Node {
  enum class Kind : uint8_t {
    kText,     // In place of a tape, bytes that are not all printable ASCII.
    kIfBreak,  // The parts are the broken and the flat form.
    kFill,     // The parts are item, separator, item...
    kPrefix,   // The parts are the prefix and the body.
    kConcat,
    // From here on, a node is a concatenation with a value.
    kGroup,
    kNest,
    kAlign,
    kStyled,
    kAnnotated,
  };

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  std::string_view tape() const { return {reinterpret_cast<const char*>(this + 1), size}; }

  std::atomic<uint32_t> references = 1;
  Kind kind = Kind::kConcat;
  bool breaks_groups = false;  // It holds a hard line or a broken group.
  bool has_refs = false;
  uint8_t size_class = 0;  // For the BlockCache.
  Extent flat;
  Extent broken;
  size_t size = 0;
  union {
    size_t capacity;     // Of a kConcat, which alone may grow.
    int64_t value;       // The columns of a nest, a style, or the id of a group or an annotation.
    Node* next_to_free;  // Of any node, once it is dead.
  };
};

// An empty node with room for a tape of `capacity` bytes, and for a whole Piece to be copied to
// any place in that.
Node* NewNode(Node::Kind kind, size_t capacity);

// A kConcat, perhaps moved, with room for `extra` more bytes.
Node* Reserve(Node* node, size_t extra);

Piece VerbatimText(std::string_view text);

struct Access {
  static const Piece& Peek(const Doc& doc) { return doc.piece_; }
  // Empties `doc`, whose reference passes to the caller.
  static void Disown(Doc& doc) { doc.piece_ = {}; }
  static Doc Adopt(Piece piece) { return Doc(piece); }
  static Doc Adopt(Node* node) { return Doc(Piece::OfNode(node)); }
};

}  // namespace opblame::printer::internal
