#include "printer/render.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "printer/internal/node.h"
#include "printer/internal/output.h"
#include "printer/internal/ruler.h"
#include "printer/internal/tape.h"

namespace opblame::printer {
namespace {

using internal::Extent;
using internal::Mode;
using internal::NextOp;
using internal::Node;
using internal::NodeView;

// A tape that is waiting to be laid out in one mode.
struct Frame {
  Frame(std::string_view tape, Mode tape_mode, Node::Kind node_kind, int64_t saved_state)
      : next(tape.begin()), end(tape.end()), mode(tape_mode), kind(node_kind), saved(saved_state) {}

  const char* next;
  const char* end;
  Mode mode;
  Node::Kind kind;
  int64_t
      saved;  // What leaving the frame needs: the indentation, the style or a placement's index.

  // What follows `measured_from` on its line, through this frame and those under it. It is kept so
  // that the groups on one line do not each measure the whole of the rest again.
  const char* measured_from = nullptr;
  const char* measured_to = nullptr;  // The op that ends the line, or else `end`.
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

  [[gnu::flatten]] absl::StatusOr<std::vector<Placement>> Run(std::string_view tape) && {
    Push(tape, Mode::kBroken);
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
  void Push(std::string_view tape, Mode mode, Node::Kind kind = Node::Kind::kConcat,
            int64_t saved = 0) {
    output_.Spend(internal::kStepsPerNode + tape.size());
    stack_.emplace_back(tape, mode, kind, saved);
  }

  // Writes the frame's tape, up to a node, which needs a frame of its own.
  void Advance(Frame& frame) {
    const Mode mode = frame.mode;
    const char* const end = frame.end;
    for (const char* op = frame.next;; ++op) {
      const char* const text = op;
      op = output_.WriteAscii(text, end);
      column_ += op - text;
      if (op == end) break;
      if (internal::IsNode(*op)) {
        frame.next = NextOp(op);
        return Enter(op, mode);
      }
      if (mode == Mode::kBroken || *op == internal::kHardLine) {
        if (mode == Mode::kFlat) line_moved_ = true;
        NewLine();
      } else if (*op == internal::kLine) {
        Write(" ", 1);
      }
    }
    frame.next = end;
  }

  void Write(std::string_view text, int64_t width) {
    output_.Write(text);
    column_ += width;
  }

  // Chooses the modes of the next item and of the separator after it.
  void AdvanceFill(Frame& frame) {
    std::string_view rest(frame.next, frame.end);
    const std::string_view item = internal::TakePart(rest);
    const std::string_view separator = rest.empty() ? rest : internal::TakePart(rest);
    frame.next = rest.data();
    const Mode item_mode = FillMode(item);
    Push(separator,
         rest.empty() ? item_mode : FillMode({item.begin(), internal::TakePart(rest).end()}));
    Push(item, item_mode);
  }

  Mode FillMode(std::string_view tape) {
    Extent extent = ExtentOf(tape, Mode::kFlat);
    if (extent.is_lower_bound() && Fits(extent)) {
      extent = {};
      for (const char* op = tape.begin(); op != tape.end(); op = NextOp(op)) {
        extent.Extend(ruler_.Measure(op, Mode::kFlat));
      }
    }
    return Fits(extent) && !extent.meets_broken_group() ? Mode::kFlat : Mode::kBroken;
  }

  void Enter(const char* op, Mode mode) {
    const NodeView node = internal::NodeAt(op);
    int64_t saved = indent_;
    switch (node.kind) {
      case Node::Kind::kText:
        return Write(node.tape, internal::Target(op)->flat.width);
      case Node::Kind::kGroup:
        mode = GroupMode(op, mode);
        if (node.group() != GroupId::kNone) ruler_.SetMode(node.group(), mode);
        break;
      case Node::Kind::kNest:
        IndentTo(indent_ + node.value);
        break;
      case Node::Kind::kAlign:
        IndentTo(column_);
        break;
      case Node::Kind::kPrefix:
        AddGuide(node);
        break;
      case Node::Kind::kStyled:
        saved = static_cast<int64_t>(output_.style());
        output_.set_style(static_cast<Style>(node.value));
        break;
      case Node::Kind::kAnnotated:
        // Placements are output too, and a shared part could otherwise fill the memory with them.
        output_.Spend(internal::kStepsPerNode * sizeof(Placement));
        saved = std::ssize(placements_);
        placements_.push_back({.id = node.value, .begin = {line_, column_}});
        break;
      default:
        break;
    }
    Push(ruler_.ShownTape(node, mode), mode, node.kind, saved);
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

  Mode GroupMode(const char* group, Mode outer) {
    const bool undecided = std::exchange(line_moved_, false) || outer == Mode::kBroken;
    if (internal::NodeAt(group).breaks_groups) return Mode::kBroken;
    if (!undecided) return Mode::kFlat;
    if (!Fits(ExtentOfOp(group, Mode::kFlat))) return Mode::kBroken;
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
        (!rest.is_lower_bound() || frame.ruler_version == ruler_.version())) {
      for (; frame.measured_from != frame.next; frame.measured_from = NextOp(frame.measured_from)) {
        const int32_t passed = ruler_.Measure(frame.measured_from, frame.mode).width;
        rest.width = std::max(rest.width - passed, 0);
        rest.to_last_text = std::max(rest.to_last_text - passed, 0);
      }
      return true;
    }
    rest = {};
    frame.ruler_version = ruler_.version();
    frame.measured_from = frame.next;
    for (frame.measured_to = frame.next; frame.measured_to != frame.end;
         frame.measured_to = NextOp(frame.measured_to)) {
      output_.Spend(1);
      rest.Extend(ruler_.Measure(frame.measured_to, frame.mode));
      if (rest.ends_line()) return true;
    }
    return false;
  }

  void IndentTo(int64_t column) {
    indent_ = std::max(column, guides_.empty() ? 0 : guides_.back().end);
  }

  void AddGuide(const NodeView& prefix) {
    std::string_view parts = prefix.tape;
    std::string_view text = internal::TakePart(parts);
    const int64_t end = indent_ + ExtentOf(text, Mode::kFlat).width;
    if (text.front() == internal::kRef) text = internal::Target(text.begin())->tape();
    guides_.push_back({indent_, end, text, static_cast<Style>(prefix.value)});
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
    // Doubling would touch twice the memory, and that is much of the time that printing takes.
    if (const size_t size = text.size() + chunk.size(); size > text.capacity() && !text.empty()) {
      text.reserve(4 * size);
    }
    text += chunk;
    return absl::OkStatus();
  };
}

absl::StatusOr<std::vector<Placement>> RenderTo(const Sink& sink, const Doc& doc,
                                                const RenderOptions& options,
                                                const Limits& limits) {
  return Layout(sink, options, limits).Run(internal::Access::Peek(doc).tape());
}

std::string Render(const Doc& doc, const RenderOptions& options) {
  const std::string_view tape = internal::Access::Peek(doc).tape();
  std::string text;
  text.reserve(ExtentOf(tape, Mode::kFlat).width * size_t{3} / 2);  // Just a guess.
  RenderTo(AppendTo(text), doc, options, kNoLimits).IgnoreError();  // Neither can fail.
  return text;
}

}  // namespace opblame::printer
