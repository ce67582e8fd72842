#include <fmt/core.h>

#include "printer/internal/tree_styles.h"

namespace opblame::printer::internal {

using Kind = TreeView::Kind;

AutographStyle::AutographStyle(const TreeView& view, const TreeOptions& options, Output& output)
    : view_(view), is_ansi_(options.format == Format::kAnsi), output_(output) {}

void AutographStyle::Guides(size_t depth) {
  while (guides_.size() < 2 * depth) guides_ += "| ";
  Paint({guides_.data(), 2 * depth}, Style::kMuted);
}

[[gnu::flatten]] bool AutographStyle::TryOneLine(const TreeView::Edge& edge, size_t depth) {
  const TreeView::Value& value = view_.ValueOf(edge);
  if (!value.is_container()) {
    Scalar(edge);
    return true;
  }
  // Hidden fields count, so a node that has no others still ends in a colon.
  if (value.edge_count > 0 && view_.Opens(depth)) return false;
  Name(edge);
  if (value.kind == Kind::kNode) Paint(view_.TextOf(value).raw, Style::kType);
  output_.Write(Opener(value));
  if (value.edge_count > 0) output_.Write("…");
  output_.Write(Closer(value));
  return true;
}

void AutographStyle::Header(const TreeView::Edge& edge) {
  const TreeView::Value& value = view_.ValueOf(edge);
  Name(edge);
  if (value.kind != Kind::kNode) return output_.Write(Opener(value));
  Paint(view_.TextOf(value).raw, Style::kType);
  output_.Write(":");
}

// AutoGraph colours every run by itself, even an empty one, where Output writes as little as it
// can.
void AutographStyle::Paint(std::string_view text, Style style) {
  if (!is_ansi_ || style == Style::kPlain) return output_.Write(text, style);
  output_.WriteRaw("\x1b[");
  output_.WriteRaw(style == Style::kError ? "31" : AnsiCode(style));
  output_.WriteRaw("m");
  output_.WriteRaw(text);
  output_.WriteRaw("\x1b[0m");
}

void AutographStyle::Name(const TreeView::Edge& edge) {
  if (edge.name == TreeData::kNoName) return;
  Paint(view_.NameOf(edge).raw, Style::kField);
  output_.Write("=");
}

void AutographStyle::Scalar(const TreeView::Edge& edge) {
  const TreeView::Value& value = view_.ValueOf(edge);
  const TreeView::Symbol& text = view_.TextOf(value);
  const bool is_field = edge.name != TreeData::kNoName;
  if (value.kind == Kind::kUnset) {
    return Paint(fmt::format("{}{}{}", view_.NameOf(edge).raw, is_field ? "=" : "", text.raw),
                 Style::kError);
  }
  Name(edge);
  const Style style = is_field ? Style::kNumber : Style::kPlain;
  if (value.kind != Kind::kString && value.kind != Kind::kBytes) return Paint(text.raw, style);
  // Bytes are quoted twice: b"b'abc'".
  quoted_.assign(value.kind == Kind::kBytes ? "b\"" : is_field ? "u\"" : "\"");
  quoted_.append(value.kind == Kind::kBytes ? text.readable : text.raw).push_back('"');
  Paint(quoted_, style);
}

}  // namespace opblame::printer::internal
