#include "printer/outline.h"

#include <utility>

namespace opblame::printer {

Doc Outline(Doc head, std::vector<Doc> children) {
  for (Doc& child : children) {
    const bool is_last = &child == &children.back();
    head << HardLine() << Styled(Style::kMuted, is_last ? "└─ " : "├─ ")
         << Prefix(is_last ? "   " : "│  ", std::move(child), Style::kMuted);
  }
  return head;
}

}  // namespace opblame::printer
