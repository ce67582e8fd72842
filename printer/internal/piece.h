// The sixteen bytes of a Doc. Short text and lines, which are most of any document, lie in them
// whole; only the rest is allocated. This much is inline so that literals cost nothing at run time.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace opblame::printer::internal {

struct Node;

constexpr bool IsPrintableAscii(char byte) { return byte >= ' ' && byte <= '~'; }

constexpr bool IsPrintableAscii(std::string_view text) {
  bool printable = true;
  for (const char byte : text) printable &= IsPrintableAscii(byte);  // No branch, so it vectorises.
  return printable;
}

struct alignas(8) Piece {
  enum class Kind : uint8_t { kText, kLine, kSoftLine, kHardLine, kNode };
  static constexpr size_t kMaxText = 13;

  static Piece Of(Node* node) {
    Piece piece = {.kind = Kind::kNode};
    std::memcpy(piece.bytes, static_cast<const void*>(&node), sizeof(void*));
    return piece;
  }

  bool is_node() const { return kind == Kind::kNode; }
  bool is_empty() const { return kind == Kind::kText && size == 0; }
  std::string_view text() const { return {bytes, size}; }
  Node* node() const {
    Node* node = nullptr;
    std::memcpy(static_cast<void*>(&node), bytes, sizeof(void*));
    return node;
  }

  char bytes[kMaxText] = {};  // The text, or the node's address.
  uint8_t size = 0;
  uint8_t width = 0;
  Kind kind = Kind::kText;
};
static_assert(sizeof(Piece) == 16);

Piece EscapedText(std::string_view text);

inline Piece Text(std::string_view text) {
  if (text.size() > Piece::kMaxText || !IsPrintableAscii(text)) return EscapedText(text);
  Piece piece;
  text.copy(piece.bytes, text.size());
  piece.size = piece.width = static_cast<uint8_t>(text.size());
  return piece;
}

void Retain(Node* node);
void Release(Node* node);

// Opens a Doc to the library's own code.
struct Access;

}  // namespace opblame::printer::internal
