#include "printer/internal/node.h"

#include <new>

#include "printer/text.h"

namespace opblame::printer::internal {
namespace {

Node* Allocate(Node::Kind kind, size_t payload_bytes) {
  return new (::operator new(sizeof(Node) + payload_bytes)) Node{.kind = kind};
}

// Whether that was the last reference. A sole owner, the common case, needs no atomic write.
bool DropReference(Node& node) {
  return node.references.load(std::memory_order_acquire) == 1 ||
         node.references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

}  // namespace

Node* NewNode(Node::Kind kind, size_t capacity) {
  Node* node = Allocate(kind, capacity * sizeof(Piece));
  node->capacity = capacity;
  return node;
}

Node* Grow(Node* node) {
  Node* grown = NewNode(node->kind, 2 * node->size + 4);
  grown->breaks_groups = node->breaks_groups;
  grown->flat = node->flat;
  grown->broken = node->broken;
  grown->size = node->size;
  std::ranges::copy(node->children(), grown->pieces());
  ::operator delete(node);
  return grown;
}

Piece VerbatimText(std::string_view text) {
  const auto width = static_cast<int32_t>(std::min<int64_t>(DisplayWidth(text), kMaxWidth));
  if (text.size() <= Piece::kMaxText) {
    Piece piece = {.size = static_cast<uint8_t>(text.size()), .width = static_cast<uint8_t>(width)};
    text.copy(piece.bytes, text.size());
    return piece;
  }
  Node* node = Allocate(Node::Kind::kText, text.size());
  node->size = text.copy(reinterpret_cast<char*>(node + 1), text.size());
  node->flat = node->broken = {width, width};
  return Piece::Of(node);
}

Piece EscapedText(std::string_view text) {
  return IsPrintableAscii(text) ? VerbatimText(text) : VerbatimText(Escape(text));
}

void Retain(Node* node) { node->references.fetch_add(1, std::memory_order_relaxed); }

// Dead nodes are chained through themselves, so this neither recurses nor allocates.
void Release(Node* node) {
  if (!DropReference(*node)) return;
  node->next_to_free = nullptr;
  while (node != nullptr) {
    Node* next = node->next_to_free;
    for (const Piece& child : node->children()) {
      if (child.is_node() && DropReference(*child.node())) {
        child.node()->next_to_free = std::exchange(next, child.node());
      }
    }
    ::operator delete(std::exchange(node, next));
  }
}

}  // namespace opblame::printer::internal
