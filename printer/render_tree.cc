#include "printer/render_tree.h"

#include <vector>

#include "printer/internal/output.h"
#include "printer/internal/tree_data.h"
#include "printer/internal/tree_styles.h"
#include "printer/internal/tree_view.h"

namespace opblame::printer {
namespace {

using internal::Output;
using internal::TreeData;
using internal::TreeView;

template <typename LineStyle>
class Walk {
 public:
  Walk(const TreeData& data, const TreeOptions& options, Output& output)
      : view_(data, options, output), style_(view_, options, output), output_(output) {}

  void Run(const TreeData::Edge& root) {
    const TreeData::Value& value = view_.ValueOf(root);
    if (!IsSequence(value)) return PrintRoot(root);
    TreeView::Cursor roots;
    view_.Open(value, roots);
    while (const TreeData::Edge* item = view_.Next(roots)) {
      if (output_.ok()) PrintRoot(*item);
    }
    PrintCutItems(roots);
  }

 private:
  static bool IsSequence(const TreeData::Value& value) {
    return value.is_container() && value.kind != TreeData::Kind::kNode;
  }

  [[gnu::flatten]] void PrintRoot(const TreeData::Edge& root) {
    PrintLine(root);
    while (!open_.empty() && output_.ok()) {
      if (const TreeData::Edge* edge = view_.Next(open_.back())) {
        PrintLine(*edge);
      } else {
        Close();
      }
    }
  }

  void PrintLine(const TreeData::Edge& edge) {
    style_.Guides(open_.size());
    if (!style_.TryOneLine(edge, open_.size())) {
      style_.Header(edge);
      view_.Open(view_.ValueOf(edge), open_.emplace_back());
    }
    output_.EndLine();
  }

  void Close() {
    PrintCutItems(open_.back());
    const TreeData::Value& container = *open_.back().container;
    open_.pop_back();
    if (!IsSequence(container)) return;
    style_.Guides(open_.size());
    output_.Write(internal::Closer(container));
    output_.EndLine();
  }

  void PrintCutItems(const TreeView::Cursor& cursor) {
    if (cursor.cut_items == 0) return;
    style_.Guides(open_.size());
    output_.Write(internal::CutItemsNote(cursor.cut_items), Style::kMuted);
    output_.EndLine();
  }

  const TreeView view_;
  LineStyle style_;
  Output& output_;
  std::vector<TreeView::Cursor> open_;
};

}  // namespace

absl::Status RenderTreeTo(const Sink& sink, const Tree& tree, const TreeOptions& options,
                          const Limits& limits) {
  if (tree.size() == 0) return absl::OkStatus();
  const TreeData& data = TreeData::Of(tree);
  const TreeData::Edge root = {TreeData::kNoName, static_cast<uint32_t>(data.values.size() - 1)};
  Output output(sink, options.format, limits);
  if (options.style == TreeStyle::kAutograph) {
    Walk<internal::AutographStyle>(data, options, output).Run(root);
  } else {
    Walk<internal::ReadableStyle>(data, options, output).Run(root);
  }
  return output.Finish();
}

std::string RenderTree(const Tree& tree, const TreeOptions& options) {
  constexpr size_t kGuessedBytesPerValue = 48;
  std::string text;
  text.reserve(kGuessedBytesPerValue * tree.size());
  RenderTreeTo(AppendTo(text), tree, options, kNoLimits).IgnoreError();  // Neither can fail.
  return text;
}

}  // namespace opblame::printer
