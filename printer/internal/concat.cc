#include "printer/internal/concat.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "printer/internal/tape.h"

namespace opblame::printer::internal {
namespace {

// A bound keeps concatenation constant in time, and a large document that is used twice shared.
constexpr size_t kMaxSplicedTape = std::numeric_limits<decltype(Embedded::size)>::max();

// Whether a parent takes a copy of the node's tape, rather than a reference to it.
bool IsSpliced(const Node& node) {
  if (node.size > kMaxSplicedTape) return false;
  if (node.kind == Node::Kind::kConcat) return true;
  return node.kind > Node::Kind::kConcat && !node.has_refs && !node.breaks_groups &&
         node.value == static_cast<decltype(Embedded::value)>(node.value);
}

size_t SplicedSize(const Node& node) {
  if (!IsSpliced(node)) return kRefSize;
  return node.size + (node.kind == Node::Kind::kConcat ? 0 : sizeof(Embedded));
}

// Returns the end of the copy.
[[gnu::noinline]] char* CopyNode(const Node& node, char* to) {
  if (node.kind != Node::Kind::kConcat) {
    // Without references, no width is more than the size.
    new (to) Embedded{.kind = node.kind,
                      .value = static_cast<int8_t>(node.value),
                      .size = static_cast<uint8_t>(node.size),
                      .flat_width = static_cast<uint8_t>(node.flat.width),
                      .flat_to_last_text = static_cast<uint8_t>(node.flat.to_last_text),
                      .broken_width = static_cast<uint8_t>(node.broken.width),
                      .broken_flags = static_cast<uint8_t>(node.broken.flags)};
    to += sizeof(Embedded);
  }
  if (node.has_refs) ForEachRef(node.tape(), Retain);
  return to + node.tape().copy(to, node.size);
}

// Copies the piece's own tape, and returns the end of the copy.
char* CopyPiece(const Piece& piece, char* to) {
  std::memcpy(to, &piece.low, sizeof(piece.low));  // Faster than copying just the tape.
  std::memcpy(to + sizeof(piece.low), &piece.high, sizeof(piece.high));
  if (piece.is_node()) Retain(piece.node());
  return to + piece.size();
}

char* Splice(const Piece& piece, char* to) {
  return piece.is_node() && IsSpliced(*piece.node()) ? CopyNode(*piece.node(), to)
                                                     : CopyPiece(piece, to);
}

Extent ExtentOfPiece(const Piece& piece, Mode mode) {
  if (piece.flags() == 0) return Extent::OfText(piece.flat_width());
  if (piece.is_node()) return mode == Mode::kFlat ? piece.node()->flat : piece.node()->broken;
  Extent extent;
  for (const char op : piece.tape()) extent.Extend(ExtentOfLeaf(op, mode));
  return extent;
}

// What can be known of some pieces whatever their order, which makes it cheap to find.
struct Totals {
  void Add(const Piece& piece, size_t times = 1) {
    piece_flags |= piece.flags();
    if (!piece.is_node()) {
      size += times * piece.size();
      flat_width += static_cast<int64_t>(times) * piece.flat_width();
      return;
    }
    const Node& node = *piece.node();
    size += times * SplicedSize(node);
    flat_width += static_cast<int64_t>(times) * node.flat.width;
    flat_flags |= node.flat.flags;
    if (node.breaks_groups) piece_flags |= Piece::kHasHardLine;
    has_refs |= node.has_refs || !IsSpliced(node);
  }

  bool breaks_groups() const { return (piece_flags & Piece::kHasHardLine) != 0; }

  size_t size = 0;
  int64_t flat_width = 0;
  uint64_t piece_flags = 0;
  uint32_t flat_flags = 0;
  bool has_refs = false;
};

// Items, with a separator between each two.
struct Sequence {
  // Stops when `visit` returns false.
  void ForEach(auto visit) const {
    for (const Doc& item : items) {
      if (separator.size() > 0 && &item != items.data() && !visit(separator)) return;
      if (!visit(Access::Peek(item))) return;
    }
  }

  // This and the next usually look at a piece or two.
  Extent FirstLine(Mode mode) const {
    Extent extent;
    ForEach([&](const Piece& piece) {
      extent.Extend(ExtentOfPiece(piece, mode));
      return !extent.ends_line();
    });
    return extent;
  }

  int64_t FlatWidthAfterLastText() const {
    int64_t width = 0;
    for (size_t index = 2 * items.size() - 1; index-- > 0;) {
      const Piece& piece = index % 2 == 0 ? Access::Peek(items[index / 2]) : separator;
      const Extent extent = ExtentOfPiece(piece, Mode::kFlat);
      width += extent.width - extent.to_last_text;
      if (extent.to_last_text > 0) break;
    }
    return width;
  }

  std::span<const Doc> items;
  const Piece& separator;
};

Piece ToPiece(const Sequence& sequence, const Totals& totals) {
  __uint128_t tape = 0;
  size_t size = 0;
  sequence.ForEach([&](const Piece& piece) {
    tape |= (__uint128_t{piece.high << 16 >> 16} << 64 | piece.low) << 8 * size;
    size += piece.size();
    return true;
  });
  return Piece::Of(static_cast<uint64_t>(tape), static_cast<uint64_t>(tape >> 64), size,
                   totals.flat_width, totals.piece_flags);
}

Node* ToNode(const Sequence& sequence, const Totals& totals) {
  Node* node = NewNode(Node::Kind::kConcat, totals.size);
  node->size = totals.size;
  node->breaks_groups = totals.breaks_groups();
  node->has_refs = totals.has_refs;
  if (totals.piece_flags == 0) {
    node->flat = node->broken = Extent::OfText(totals.flat_width);
  } else {
    node->broken = sequence.FirstLine(Mode::kBroken);
    node->flat = totals.breaks_groups()
                     ? sequence.FirstLine(Mode::kFlat)
                     : Extent{ClampWidth(totals.flat_width),
                              ClampWidth(totals.flat_width - sequence.FlatWidthAfterLastText()),
                              totals.flat_flags};
  }
  sequence.ForEach([end = node->bytes()](const Piece& piece) mutable {
    end = Splice(piece, end);
    return true;
  });
  return node;
}

// Adds to what `node` knows of its tape.
void Account(Node& node, const Piece& piece) {
  node.flat.Extend(ExtentOfPiece(piece, Mode::kFlat));
  node.broken.Extend(ExtentOfPiece(piece, Mode::kBroken));
  node.breaks_groups |=
      piece.is_node() ? piece.node()->breaks_groups : (piece.flags() & Piece::kHasHardLine) != 0;
}

}  // namespace

[[gnu::flatten]] Piece Concatenate(std::span<const Doc> items, const Doc& separator) {
  const Sequence sequence = {items, Access::Peek(separator)};
  Totals totals;
  for (const Doc& item : items) totals.Add(Access::Peek(item));
  if (items.size() > 1 && !separator.empty()) totals.Add(sequence.separator, items.size() - 1);
  const bool fits = totals.size <= Piece::kCapacity && (totals.piece_flags & Piece::kIsNode) == 0;
  return fits ? ToPiece(sequence, totals) : Piece::OfNode(ToNode(sequence, totals));
}

Node* Append(Node* node, const Piece& piece) {
  Totals totals;
  totals.Add(piece);
  node = Reserve(node, totals.size);
  Splice(piece, node->bytes() + node->size);
  node->size += totals.size;
  node->has_refs |= totals.has_refs;
  Account(*node, piece);
  return node;
}

void AppendPiece(Node& node, const Piece& piece) {
  CopyPiece(piece, node.bytes() + node.size);
  node.size += piece.size();
  node.has_refs |= piece.is_node();
  Account(node, piece);
}

}  // namespace opblame::printer::internal
