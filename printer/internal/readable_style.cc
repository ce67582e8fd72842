#include <fmt/core.h>

#include "printer/internal/tree_styles.h"
#include "printer/text.h"

namespace opblame::printer::internal {
namespace {

using Kind = TreeView::Kind;

constexpr size_t kGuidesInFold = 100;

// The same code spells a line for these two pens, so the measure cannot differ from the output.
struct Measurer {
  void Put(std::string_view, int64_t width, Style) { room -= width; }
  bool has_room() const { return room >= 0; }

  int64_t room;
};

struct Writer {
  void Put(std::string_view text, int64_t, Style style) { output.Write(text, style); }
  static bool has_room() { return true; }

  Output& output;
};

void PutAscii(auto& pen, std::string_view text) { pen.Put(text, std::ssize(text), Style::kPlain); }

void PutSymbol(auto& pen, const TreeView::Symbol& symbol, Style style) {
  pen.Put(symbol.readable, symbol.readable_width, style);
}

Style StyleOf(Kind kind) {
  switch (kind) {
    case Kind::kNode:
      return Style::kType;
    case Kind::kString:
    case Kind::kBytes:
      return Style::kString;
    case Kind::kUnset:
      return Style::kError;
    default:
      return Style::kNumber;
  }
}

// The field's name, and a scalar or a node's type.
void PutStart(auto& pen, const TreeView& view, const TreeView::Edge& edge) {
  if (edge.name != TreeData::kNoName) {
    PutSymbol(pen, view.NameOf(edge), Style::kField);
    PutAscii(pen, "=");
  }
  const TreeView::Value& value = view.ValueOf(edge);
  PutSymbol(pen, view.TextOf(value), StyleOf(value.kind));
}

void PutEnd(auto& pen, const TreeView::Cursor& cursor) {
  if (cursor.cut_items > 0) {
    const std::string note = CutItemsNote(cursor.cut_items);
    PutAscii(pen, ", ");
    pen.Put(note, DisplayWidth(note), Style::kMuted);
  } else if (cursor.container->kind == Kind::kTuple && cursor.shown == 1) {
    PutAscii(pen, ",");
  }
  PutAscii(pen, Closer(*cursor.container));
}

}  // namespace

ReadableStyle::ReadableStyle(const TreeView& view, const TreeOptions& options, Output& output)
    : view_(view), width_(options.width), output_(output) {
  for (size_t level = 0; level < kGuidesInFold; ++level) guides_ += "| ";
}

void ReadableStyle::Guides(size_t depth) {
  const size_t drawn = depth % kGuidesInFold;
  guides_width_ = static_cast<int64_t>(2 * drawn);
  if (depth != drawn) {
    const std::string fold = fmt::format("|×{} ", depth - drawn);
    output_.Write(fold, Style::kMuted);
    guides_width_ += DisplayWidth(fold);
  }
  output_.Write({guides_.data(), 2 * drawn}, Style::kMuted);
}

[[gnu::flatten]] bool ReadableStyle::TryOneLine(const TreeView::Edge& edge, size_t depth) {
  if (const TreeView::Value& value = view_.ValueOf(edge);
      value.edge_count > 0 && view_.Opens(depth)) {
    Measurer measurer = {width_ - guides_width_};
    if (!Spell(edge, depth, measurer) && view_.HasShownChild(value)) return false;
  }
  Writer writer = {output_};
  Spell(edge, depth, writer);
  return true;
}

[[gnu::flatten]] void ReadableStyle::Header(const TreeView::Edge& edge) {
  Writer writer = {output_};
  PutStart(writer, view_, edge);
  const TreeView::Value& value = view_.ValueOf(edge);
  PutAscii(writer, value.kind == Kind::kNode ? ":" : Opener(value));
}

// Spells the whole value on one line. Returns false as soon as the pen has no room.
template <typename Pen>
bool ReadableStyle::Spell(const TreeView::Edge& root, size_t depth, Pen& pen) {
  open_.clear();
  for (const TreeView::Edge* edge = &root; pen.has_room() && output_.ok();) {
    PutStart(pen, view_, *edge);
    if (const TreeView::Value& value = view_.ValueOf(*edge); value.is_container()) {
      PutAscii(pen, Opener(value));
      if (value.edge_count > 0 && view_.Opens(depth + open_.size())) {
        view_.Open(value, open_.emplace_back());
      } else {
        if (value.edge_count > 0) pen.Put("…", 1, Style::kMuted);
        PutAscii(pen, Closer(value));
      }
    }
    while (!open_.empty() && (edge = view_.Next(open_.back())) == nullptr) {
      PutEnd(pen, open_.back());
      open_.pop_back();
    }
    if (open_.empty()) break;
    if (open_.back().shown > 1) PutAscii(pen, ", ");
  }
  return pen.has_room();
}

}  // namespace opblame::printer::internal
