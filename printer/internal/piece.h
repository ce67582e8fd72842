// The sixteen bytes of a Doc.
//
// A document is stored as a tape: printable ASCII, which stands for itself, among one-byte ops.
// `{"a,", Line(), "b"}` is a tape of four bytes. One that short lies in the Doc itself. Anything
// else is an allocated node, and the Doc's tape is then a single kRef to it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace opblame::printer::internal {

struct Node;

constexpr char kLine = 1;
constexpr char kSoftLine = 2;
constexpr char kHardLine = 3;
constexpr char kEndOfPart = 4;  // After each part of a fill, an if_break or a prefix.
constexpr char kRef = 5;        // Followed by a node's address. It counts as a reference.
constexpr char kEmbedded = 6;   // Starts a small node that was copied in. See tape.h.
constexpr size_t kRefSize = 1 + sizeof(void*);

// The node of the kRef at `op`.
inline Node* Target(const char* op) {
  Node* node = nullptr;
  std::memcpy(static_cast<void*>(&node), op + 1, sizeof(void*));
  return node;
}

// Fourteen bytes of tape, and two that describe it. They are handled as two words, never as bytes,
// since reading a word whose bytes were just written one by one stalls the processor.
struct Piece {
  static constexpr size_t kCapacity = 14;
  static_assert(std::endian::native == std::endian::little);

  // Flags. Text alone has none.
  static constexpr uint64_t kHasLines = 1;
  static constexpr uint64_t kHasHardLine = 2;
  static constexpr uint64_t kIsNode = 4;

  static Piece Of(uint64_t low, uint64_t high, uint64_t size, uint64_t flat_width, uint64_t flags) {
    return {low, high | size << 48 | flags << 56 | flat_width << 60};
  }
  static Piece OfLine(char op) {
    return Of(op, 0, 1, op == kLine ? 1 : 0,
              op == kHardLine ? kHasLines | kHasHardLine : kHasLines);
  }
  static Piece OfNode(Node* node) {
    const auto address = uint64_t{reinterpret_cast<uintptr_t>(node)};
    return Of(kRef | address << 8, address >> 56, kRefSize, 0, kIsNode);
  }

  size_t size() const { return high >> 48 & 0xFF; }
  uint64_t flags() const { return high >> 56 & 0xF; }
  int32_t flat_width() const { return static_cast<int32_t>(high >> 60); }
  bool is_node() const { return (flags() & kIsNode) != 0; }
  Node* node() const { return std::bit_cast<Node*>(static_cast<uintptr_t>(low >> 8 | high << 56)); }
  std::string_view tape() const { return {reinterpret_cast<const char*>(this), size()}; }

  // The same, read a word at a time.
  Piece Copy() const { return {low, high}; }

  uint64_t low = 0;
  uint64_t high = 0;
};
static_assert(sizeof(Piece) == 16);

// Escaped.
Piece Text(std::string_view text);

void Retain(Node* node);
void Release(Node* node);

// Opens a Doc to the library's own code.
struct Access;

}  // namespace opblame::printer::internal
