#include "printer/internal/node.h"

#include <new>

#include "printer/internal/ascii.h"
#include "printer/internal/block_cache.h"
#include "printer/internal/tape.h"
#include "printer/text.h"

namespace opblame::printer::internal {
namespace {

constinit thread_local BlockCache blocks;

void Free(Node* node) { blocks.Free(node, node->size_class); }

Piece TextNode(Node::Kind kind, std::string_view text, int64_t width) {
  Node* node = NewNode(kind, text.size());
  node->size = text.copy(node->bytes(), text.size());
  node->flat = node->broken = Extent::OfText(width);
  return Piece::OfNode(node);
}

[[gnu::noinline]] Piece LongOrUnusualText(std::string_view text) {
  if (!IsPrintableAscii(text)) return VerbatimText(Escape(text));
  return TextNode(Node::Kind::kConcat, text, std::ssize(text));
}

// Whether that was the last reference. A sole owner, the common case, needs no atomic write.
bool DropReference(Node& node) {
  return node.references.load(std::memory_order_acquire) == 1 ||
         node.references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

}  // namespace

Node* NewNode(Node::Kind kind, size_t capacity) {
  const size_t size = sizeof(Node) + capacity + sizeof(Piece);
  return new (blocks.Allocate(size))
      Node{.kind = kind, .size_class = BlockCache::ClassOf(size), .capacity = capacity};
}

Node* Reserve(Node* node, size_t extra) {
  if (node->size + extra <= node->capacity) return node;
  Node* grown = NewNode(node->kind, 2 * node->size + extra);
  grown->breaks_groups = node->breaks_groups;
  grown->has_refs = node->has_refs;
  grown->flat = node->flat;
  grown->broken = node->broken;
  grown->size = node->tape().copy(grown->bytes(), node->size);
  Free(node);
  return grown;
}

Piece VerbatimText(std::string_view text) {
  return IsPrintableAscii(text) ? Text(text)
                                : TextNode(Node::Kind::kText, text, DisplayWidth(text));
}

Piece Text(std::string_view text) {
  const char* const bytes = text.data();
  const size_t size = text.size();
  if (size > Piece::kCapacity) return LongOrUnusualText(text);
  // Loads from both ends, which may overlap, read any size without a loop.
  uint64_t low = 0;
  uint64_t high = 0;
  bool printable = true;
  if (size >= 8) {
    low = Load<uint64_t>(bytes);
    const uint64_t last = Load<uint64_t>(bytes + size - 8);
    printable = ArePrintableAscii(low) && ArePrintableAscii(last);
    high = last >> 8 >> 8 * (15 - size);
  } else if (size > 0) {
    const auto placed = [bytes](size_t index) { return Load<uint8_t>(bytes + index) << 8 * index; };
    low = size >= 4 ? Load<uint32_t>(bytes) | Load<uint32_t>(bytes + size - 4) << 8 * (size - 4)
                    : placed(0) | placed(size / 2) | placed(size - 1);
    constexpr uint64_t kSpaces = 0x2020202020202020;
    printable = ArePrintableAscii(low | kSpaces << 8 * size);
  }
  if (!printable) return LongOrUnusualText(text);
  return Piece::Of(low, high, size, /*flat_width=*/size, /*flags=*/0);
}

void Retain(Node* node) { node->references.fetch_add(1, std::memory_order_relaxed); }

// Dead nodes are chained through themselves, so this neither recurses nor allocates.
void Release(Node* node) {
  if (!DropReference(*node)) return;
  node->next_to_free = nullptr;
  while (node != nullptr) {
    Node* next = node->next_to_free;
    if (node->has_refs) {
      ForEachRef(node->tape(), [&next](Node* child) {
        if (DropReference(*child)) child->next_to_free = std::exchange(next, child);
      });
    }
    Free(std::exchange(node, next));
  }
}

}  // namespace opblame::printer::internal
