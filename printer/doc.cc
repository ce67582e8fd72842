#include "printer/doc.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include <fmt/core.h>

#include "printer/internal/concat.h"
#include "printer/internal/node.h"
#include "printer/internal/tape.h"

namespace opblame::printer {
namespace {

using internal::Access;
using internal::Extent;
using internal::Mode;
using internal::NewNode;
using internal::Node;
using internal::Piece;

// The node of `doc`, if it is a concatenation that nobody else can see change.
Node* UnsharedConcat(const Doc& doc) {
  const Piece& piece = Access::Peek(doc);
  if (!piece.is_node()) return nullptr;
  Node* node = piece.node();
  const bool unshared = node->references.load(std::memory_order_acquire) == 1;
  return unshared && node->kind == Node::Kind::kConcat ? node : nullptr;
}

// A node of `kind` around `doc`. Most often that is a temporary concatenation, which is reused.
Node* Wrap(Node::Kind kind, Doc doc, int64_t value = 0) {
  Node* node = UnsharedConcat(doc);
  if (node != nullptr) {
    Access::Disown(doc);
  } else {
    node = NewNode(kind, Access::Peek(doc).size());
    internal::AppendPiece(*node, Access::Peek(doc));
  }
  node->kind = kind;
  node->value = value;
  return node;
}

// A node of `kind` whose parts stay apart.
Node* Parts(Node::Kind kind, std::span<const Doc> parts, int64_t value = 0) {
  size_t size = 0;
  for (const Doc& part : parts) size += Access::Peek(part).size() + 1;
  Node* node = NewNode(kind, size);
  for (const Doc& part : parts) {
    internal::AppendPiece(*node, Access::Peek(part));
    node->bytes()[node->size++] = internal::kEndOfPart;
  }
  node->value = value;
  return node;
}

Doc MakeGroup(Doc doc, GroupId id, bool broken) {
  Node* node = Wrap(Node::Kind::kGroup, std::move(doc), static_cast<int64_t>(id));
  node->breaks_groups |= broken;
  if (node->breaks_groups) {
    node->broken.flags |= Extent::kMeetsBrokenGroup;
    node->flat = node->broken;
  }
  return Access::Adopt(node);
}

}  // namespace

Doc::Doc(std::initializer_list<Doc> parts) : piece_(internal::Concatenate(parts, Doc())) {}

Doc& Doc::operator<<(Doc part) {
  if (part.empty()) return *this;
  if (empty()) return *this = std::move(part);
  Node* node = UnsharedConcat(*this);
  if (node == nullptr) return *this = {std::move(*this), std::move(part)};
  piece_ = Piece::OfNode(internal::Append(node, part.piece_));
  return *this;
}

Doc& Doc::operator<<(const char* text) {
  return *this << (std::string_view(text) == "\n" ? HardLine() : Doc(text));
}

Doc& Doc::operator<<(float number) { return *this << fmt::format("{}", number); }
Doc& Doc::operator<<(double number) { return *this << fmt::format("{}", number); }

Doc Verbatim(std::string_view text) { return Access::Adopt(internal::VerbatimText(text)); }

Doc Spaces(int64_t count) { return std::string(std::max<int64_t>(count, 0), ' '); }

Doc NewLine(int columns) { return Nest(columns, HardLine()); }

Doc Concat(std::vector<Doc> parts) { return Join(std::move(parts), Doc()); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): items die here, and their memory is reused.
Doc Join(std::vector<Doc> items, const Doc& separator) {
  return Access::Adopt(internal::Concatenate(items, separator));
}

Doc Fill(std::vector<Doc> parts) {
  if (std::ranges::all_of(parts, &Doc::empty)) return {};
  return Access::Adopt(Parts(Node::Kind::kFill, parts));
}

Doc Fill(std::vector<Doc> items, const Doc& separator) {
  std::vector<Doc> parts;
  parts.reserve(2 * items.size());
  for (Doc& item : items) {
    if (!parts.empty()) parts.push_back(separator);
    parts.push_back(std::move(item));
  }
  return Fill(std::move(parts));
}

GroupId NewGroupId() {
  static std::atomic<int64_t> last = 0;
  return static_cast<GroupId>(++last);
}

Doc Group(Doc doc, GroupId id) { return MakeGroup(std::move(doc), id, /*broken=*/false); }

Doc BrokenGroup(Doc doc, GroupId id) { return MakeGroup(std::move(doc), id, /*broken=*/true); }

Doc IfBreak(Doc broken, Doc flat, GroupId id) {
  const std::array forms = {std::move(broken), std::move(flat)};
  const auto extent = [&forms, id](Mode mode) -> Extent {
    const Extent if_broken = ExtentOf(Access::Peek(forms[0]).tape(), mode);
    const Extent if_flat = ExtentOf(Access::Peek(forms[1]).tape(), mode);
    if (id == GroupId::kNone) return mode == Mode::kBroken ? if_broken : if_flat;
    return {.flags = ((if_broken.flags | if_flat.flags) & Extent::kEndsLine) | Extent::kLowerBound};
  };
  Node* node = Parts(Node::Kind::kIfBreak, forms, static_cast<int64_t>(id));
  node->flat = extent(Mode::kFlat);
  node->broken = extent(Mode::kBroken);
  return Access::Adopt(node);
}

Doc Nest(int columns, Doc doc) {
  if (doc.empty()) return doc;
  return Access::Adopt(Wrap(Node::Kind::kNest, std::move(doc), columns));
}

Doc Align(Doc doc) {
  if (doc.empty()) return doc;
  return Access::Adopt(Wrap(Node::Kind::kAlign, std::move(doc)));
}

Doc Prefix(std::string_view text, Doc doc, Style text_style) {
  if (doc.empty() || text.empty()) return doc;
  const std::array parts = {Doc(text), std::move(doc)};
  Node* node = Parts(Node::Kind::kPrefix, parts, static_cast<int64_t>(text_style));
  // The prefix takes no room on the first line.
  node->flat = ExtentOf(Access::Peek(parts[1]).tape(), Mode::kFlat);
  node->broken = ExtentOf(Access::Peek(parts[1]).tape(), Mode::kBroken);
  return Access::Adopt(node);
}

Doc Styled(Style style, Doc doc) {
  if (doc.empty()) return doc;
  return Access::Adopt(Wrap(Node::Kind::kStyled, std::move(doc), static_cast<int64_t>(style)));
}

Doc Annotated(int64_t id, Doc doc) {
  return Access::Adopt(Wrap(Node::Kind::kAnnotated, std::move(doc), id));
}

}  // namespace opblame::printer
