#include "printer/render.h"

#include <algorithm>
#include <span>
#include <utility>

#include "printer/internal/node.h"
#include "printer/internal/output.h"
#include "printer/internal/ruler.h"

namespace opblame::printer {
namespace {

using internal::Extent;
using internal::Mode;
using internal::Node;
using internal::Piece;

// Pieces that are waiting to be laid out in one mode.
struct Frame {
  const Piece* next;
  const Piece* end;
  Mode mode;
  Node::Kind kind;
  int64_t
      saved;  // What leaving the frame needs: the indentation, the style or a placement's index.

  // What follows `measured_from` on its line, through this frame and those under it. It is kept so
  // that the groups on one line do not each measure the whole of the rest again.
  const Piece* measured_from = nullptr;
  const Piece* measured_to = nullptr;  // The piece that ends the line, or else `end`.
  Extent rest;
  uint32_t ruler_version = 0;
};

// A prefix in the indentation.
struct Guide {
  int64_t begin;
  int64_t end;
  std::string_view text;
  Style style;
};

class Layout {
 public:
  Layout(const Sink& sink, const RenderOptions& options, const Limits& limits)
      : width_(std::max(options.width, 0)),
        trim_lines_(options.trim_lines),
        output_(sink, options.format, limits) {}

  absl::StatusOr<std::vector<Placement>> Run(const Piece& root) && {
    Push({&root, 1}, Mode::kBroken);
    while (!stack_.empty() && output_.ok()) {
      Frame& frame = stack_.back();
      if (frame.next == frame.end) {
        Leave(frame);
        stack_.pop_back();
      } else if (frame.kind == Node::Kind::kFill) {
        AdvanceFill(frame);
      } else {
        Advance(frame);
      }
    }
    if (absl::Status status = output_.Finish(); !status.ok()) return status;
    return std::move(placements_);
  }

 private:
  void Push(std::span<const Piece> pieces, Mode mode, Node::Kind kind = Node::Kind::kConcat,
            int64_t saved = 0) {
    output_.Spend(pieces.size());
    stack_.push_back({pieces.data(), pieces.data() + pieces.size(), mode, kind, saved});
  }

  // Writes the frame's pieces, up to one that needs a frame of its own.
  void Advance(Frame& frame) {
    const Mode mode = frame.mode;
    for (const Piece *piece = frame.next, *end = frame.end; piece != end; ++piece) {
      if (piece->kind == Piece::Kind::kText) {
        output_.Write(*piece);
        column_ += piece->width;
      } else if (piece->is_node()) {
        frame.next = piece + 1;
        return Enter(*piece, mode);
      } else if (mode == Mode::kBroken || piece->kind == Piece::Kind::kHardLine) {
        if (mode == Mode::kFlat) line_moved_ = true;
        NewLine();
      } else if (piece->kind == Piece::Kind::kLine) {
        output_.WriteRaw(" ");
        ++column_;
      }
    }
    frame.next = frame.end;
  }

  // Chooses the modes of the next item and of the separator after it.
  void AdvanceFill(Frame& frame) {
    const std::span<const Piece> parts(frame.next, std::min<size_t>(frame.end - frame.next, 3));
    frame.next += std::min<size_t>(parts.size(), 2);
    const Mode item_mode = FillMode(parts.first(1));
    if (parts.size() > 1) Push(parts.subspan(1, 1), parts.size() > 2 ? FillMode(parts) : item_mode);
    Push(parts.first(1), item_mode);
  }

  Mode FillMode(std::span<const Piece> parts) {
    Extent extent;
    for (const Piece& part : parts) extent.Extend(ExtentOf(part, Mode::kFlat));
    if (extent.is_lower_bound && Fits(extent)) {
      extent = {};
      for (const Piece& part : parts) extent.Extend(ruler_.Measure(part, Mode::kFlat));
    }
    return Fits(extent) && !extent.meets_broken_group ? Mode::kFlat : Mode::kBroken;
  }

  void Enter(const Piece& piece, Mode mode) {
    const Node& node = *piece.node();
    int64_t saved = indent_;
    switch (node.kind) {
      case Node::Kind::kText:
        if (output_.ok()) output_.Write(node.text());
        column_ += node.flat.width;
        return;
      case Node::Kind::kGroup:
        mode = GroupMode(piece, mode);
        if (node.group() != GroupId::kNone) ruler_.SetMode(node.group(), mode);
        break;
      case Node::Kind::kNest:
        IndentTo(indent_ + node.value);
        break;
      case Node::Kind::kAlign:
        IndentTo(column_);
        break;
      case Node::Kind::kPrefix:
        AddGuide(node.children().front(), node.style);
        break;
      case Node::Kind::kStyled:
        saved = static_cast<int64_t>(output_.style());
        output_.set_style(node.style);
        break;
      case Node::Kind::kAnnotated:
        // Placements are output too, and a shared part could otherwise fill the memory with them.
        output_.Spend(sizeof(Placement));
        saved = std::ssize(placements_);
        placements_.push_back({.id = node.value, .begin = {line_, column_}});
        break;
      default:
        break;
    }
    Push(ruler_.ShownChildren(node, mode), mode, node.kind, saved);
  }

  void Leave(const Frame& frame) {
    switch (frame.kind) {
      case Node::Kind::kPrefix:
        guides_.pop_back();
        [[fallthrough]];
      case Node::Kind::kNest:
      case Node::Kind::kAlign:
        indent_ = frame.saved;
        break;
      case Node::Kind::kStyled:
        output_.set_style(static_cast<Style>(frame.saved));
        break;
      case Node::Kind::kAnnotated:
        placements_[frame.saved].end = {line_, column_};
        break;
      default:
        break;
    }
  }

  Mode GroupMode(const Piece& group, Mode outer) {
    const bool undecided = std::exchange(line_moved_, false) || outer == Mode::kBroken;
    if (group.node()->breaks_groups) return Mode::kBroken;
    if (!undecided) return Mode::kFlat;
    if (!Fits(group.node()->flat)) return Mode::kBroken;
    Extent extent = ruler_.Measure(group, Mode::kFlat);
    extent.Extend(RestOfLine());
    return Fits(extent) ? Mode::kFlat : Mode::kBroken;
  }

  bool Fits(const Extent& extent) const { return column_ + extent.to_last_text <= width_; }

  // What is waiting on the stack, up to its first possible newline. Amortised constant time.
  Extent RestOfLine() {
    auto frame = stack_.end();
    do {
      --frame;
      output_.Spend(1);
    } while (!UpdateRest(*frame) && frame != stack_.begin());
    for (++frame; frame != stack_.end(); ++frame) frame->rest.Extend(frame[-1].rest);
    return stack_.back().rest;
  }

  // Brings `frame.rest` up to date. Returns false if the frames under it have yet to be added.
  bool UpdateRest(Frame& frame) {
    Extent& rest = frame.rest;
    if (frame.measured_from != nullptr && frame.next <= frame.measured_to &&
        (!rest.is_lower_bound || frame.ruler_version == ruler_.version())) {
      for (; frame.measured_from != frame.next; ++frame.measured_from) {
        const int32_t passed = ruler_.Measure(*frame.measured_from, frame.mode).width;
        rest.width = std::max(rest.width - passed, 0);
        rest.to_last_text = std::max(rest.to_last_text - passed, 0);
      }
      return true;
    }
    rest = {};
    frame.ruler_version = ruler_.version();
    frame.measured_from = frame.next;
    for (frame.measured_to = frame.next; frame.measured_to != frame.end; ++frame.measured_to) {
      output_.Spend(1);
      rest.Extend(ruler_.Measure(*frame.measured_to, frame.mode));
      if (rest.ends_line) return true;
    }
    return false;
  }

  void IndentTo(int64_t column) {
    indent_ = std::max(column, guides_.empty() ? 0 : guides_.back().end);
  }

  void AddGuide(const Piece& text, Style style) {
    const int64_t end = indent_ + ExtentOf(text, Mode::kFlat).width;
    guides_.push_back({indent_, end, text.is_node() ? text.node()->text() : text.text(), style});
    indent_ = end;
  }

  void NewLine() {
    if (!output_.ok()) return;
    if (trim_lines_) output_.TrimLine();
    output_.EndLine();
    int64_t column = 0;
    for (const Guide& guide : guides_) {
      output_.WriteSpaces(guide.begin - column);
      output_.Write(guide.text, guide.style);
      column = guide.end;
    }
    output_.WriteSpaces(indent_ - column);
    column_ = indent_;
    ++line_;
  }

  const int64_t width_;
  const bool trim_lines_;
  internal::Output output_;
  internal::Ruler ruler_{output_};
  std::vector<Frame> stack_;
  std::vector<Guide> guides_;
  std::vector<Placement> placements_;
  int64_t indent_ = 0;
  int64_t line_ = 0;
  int64_t column_ = 0;
  // A flat item of a fill held a hard line, past which nothing was measured. So the next group
  // must choose for itself.
  bool line_moved_ = false;
};

}  // namespace

Sink AppendTo(std::string& text) {
  return [&text](std::string_view chunk) {
    text += chunk;
    return absl::OkStatus();
  };
}

absl::StatusOr<std::vector<Placement>> RenderTo(const Sink& sink, const Doc& doc,
                                                const RenderOptions& options,
                                                const Limits& limits) {
  return Layout(sink, options, limits).Run(internal::Access::Peek(doc));
}

std::string Render(const Doc& doc, const RenderOptions& options) {
  std::string text;
  RenderTo(AppendTo(text), doc, options, kNoLimits).IgnoreError();  // Neither can fail.
  return text;
}

}  // namespace opblame::printer
