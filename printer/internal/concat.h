// Joins tapes. Short ones are copied rather than referred to, so a finished document has few nodes.
#pragma once

#include <span>

#include "printer/doc.h"
#include "printer/internal/node.h"

namespace opblame::printer::internal {

// The caller owns the reference to the result's node, if it has one.
Piece Concatenate(std::span<const Doc> items, const Doc& separator);

// Adds `piece` to an unshared kConcat, which may move.
Node* Append(Node* node, const Piece& piece);

// Adds the piece's own tape, for which there must be room.
void AppendPiece(Node& node, const Piece& piece);

}  // namespace opblame::printer::internal
