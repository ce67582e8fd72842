#include "printer/doc.h"

#include <atomic>

#include <fmt/core.h>

#include "printer/internal/node.h"

namespace opblame::printer {
namespace {

using internal::Access;
using internal::AddChild;
using internal::Mode;
using internal::NewNode;
using internal::Node;
using internal::Piece;

// The node of `piece`, if it is a concatenation that nobody else can see change.
Node* UnsharedConcat(const Piece& piece) {
  if (!piece.is_node()) return nullptr;
  Node* node = piece.node();
  const bool unshared = node->references.load(std::memory_order_acquire) == 1;
  return unshared && node->kind == Node::Kind::kConcat ? node : nullptr;
}

// A node of `kind` around `doc`. Most often that is a temporary concatenation, which is reused.
Node* Wrap(Node::Kind kind, Doc doc, int64_t value = 0) {
  Node* node = UnsharedConcat(Access::Peek(doc));
  if (node != nullptr) {
    Access::Take(std::move(doc));
  } else {
    node = NewNode(kind, 1);
    AddChild(*node, Access::Take(std::move(doc)));
  }
  node->kind = kind;
  node->value = value;
  return node;
}

Doc Sequence(Node::Kind kind, std::vector<Doc>& items, const Doc* separator) {
  if (items.empty()) return {};
  Node* node = NewNode(kind, separator != nullptr ? 2 * items.size() - 1 : items.size());
  for (Doc& item : items) {
    if (separator != nullptr && node->size > 0) AddChild(*node, Access::Take(*separator));
    AddChild(*node, Access::Take(std::move(item)));
  }
  const bool is_empty = std::ranges::all_of(node->children(), &Piece::is_empty);
  Doc sequence = Access::Adopt(node);
  return is_empty ? Doc() : std::move(sequence);
}

Doc MakeGroup(Doc doc, GroupId id, bool broken) {
  Node* node = Wrap(Node::Kind::kGroup, std::move(doc), static_cast<int64_t>(id));
  node->breaks_groups |= broken;
  if (node->breaks_groups) {
    node->broken.meets_broken_group = true;
    node->flat = node->broken;
  }
  return Access::Adopt(node);
}

}  // namespace

Doc::Doc(std::initializer_list<Doc> parts) {
  if (std::ranges::all_of(parts, &Doc::empty)) return;
  Node* node = NewNode(Node::Kind::kConcat, parts.size());
  for (const Doc& part : parts) AddChild(*node, Access::Take(part));
  piece_ = Piece::Of(node);
}

Doc& Doc::operator<<(Doc part) {
  if (part.empty()) return *this;
  if (empty()) return *this = std::move(part);
  Node* node = UnsharedConcat(piece_);
  if (node == nullptr) {
    node = NewNode(Node::Kind::kConcat, 4);
    AddChild(*node, piece_);
  } else if (node->size == node->capacity) {
    node = internal::Grow(node);
  }
  AddChild(*node, Access::Take(std::move(part)));
  piece_ = Piece::Of(node);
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

Doc Concat(std::vector<Doc> parts) { return Sequence(Node::Kind::kConcat, parts, nullptr); }

Doc Join(std::vector<Doc> items, const Doc& separator) {
  return Sequence(Node::Kind::kConcat, items, &separator);
}

Doc Fill(std::vector<Doc> parts) { return Sequence(Node::Kind::kFill, parts, nullptr); }

Doc Fill(std::vector<Doc> items, const Doc& separator) {
  return Sequence(Node::Kind::kFill, items, &separator);
}

GroupId NewGroupId() {
  static std::atomic<int64_t> last = 0;
  return static_cast<GroupId>(++last);
}

Doc Group(Doc doc, GroupId id) { return MakeGroup(std::move(doc), id, /*broken=*/false); }

Doc BrokenGroup(Doc doc, GroupId id) { return MakeGroup(std::move(doc), id, /*broken=*/true); }

Doc IfBreak(Doc broken, Doc flat, GroupId id) {
  Node* node = NewNode(Node::Kind::kIfBreak, 2);
  node->value = static_cast<int64_t>(id);
  AddChild(*node, Access::Take(std::move(broken)));
  AddChild(*node, Access::Take(std::move(flat)));
  const auto extent = [forms = node->children(), id](Mode mode) -> internal::Extent {
    if (id == GroupId::kNone) return ExtentOf(forms[mode == Mode::kBroken ? 0 : 1], mode);
    return {.ends_line = ExtentOf(forms[0], mode).ends_line || ExtentOf(forms[1], mode).ends_line,
            .is_lower_bound = true};
  };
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
  Doc prefix = text;
  Node* node = NewNode(Node::Kind::kPrefix, 2);
  node->style = text_style;
  // Not AddChild(): the prefix takes no room on the first line.
  node->pieces()[node->size++] = Access::Take(std::move(prefix));
  AddChild(*node, Access::Take(std::move(doc)));
  return Access::Adopt(node);
}

Doc Styled(Style style, Doc doc) {
  if (doc.empty()) return doc;
  Node* node = Wrap(Node::Kind::kStyled, std::move(doc));
  node->style = style;
  return Access::Adopt(node);
}

Doc Annotated(int64_t id, Doc doc) {
  return Access::Adopt(Wrap(Node::Kind::kAnnotated, std::move(doc), id));
}

}  // namespace opblame::printer
