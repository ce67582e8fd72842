#include "parser/python/ast_dump.h"

#include <iterator>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "parser/python/internal/scanner.h"

namespace opblame::parser {
namespace {

using Kind = TreeRecord::Kind;

class DumpReader {
 public:
  DumpReader(std::string_view file_name, std::string_view text) : scanner_(file_name, text) {
    constexpr size_t kGuessedBytesPerRecord = 12;
    records_.reserve(text.size() / kGuessedBytesPerRecord);
  }

  absl::StatusOr<std::vector<TreeRecord>> Read() && {
    const size_t begin = scanner_.SkipSpace();
    if (!scanner_.AtEnd()) ReadValue();
    if (open_.empty()) {
      scanner_.Fail(begin,
                    "expected a tree such as `Module(body=[...])`; `python3 -m ast FILE` makes one "
                    "from Python source");
    }
    while (!open_.empty() && scanner_.status().ok()) ReadChildOrEnd();
    if (!scanner_.AtEnd()) scanner_.FailExpecting("nothing after the tree");
    if (!scanner_.status().ok()) return scanner_.status();
    return std::move(records_);
  }

 private:
  // A node, list or tuple whose end has yet to be read.
  struct Open {
    Kind kind;
    std::string_view type;
    size_t first_child;  // In `children_`.
  };

  void ReadChildOrEnd() {
    const Open& open = open_.back();
    const char closer = open.kind == Kind::kList ? ']' : ')';
    const bool may_continue = children_.size() == open.first_child || scanner_.Take(',');
    if (scanner_.Take(closer)) return Close();
    if (!may_continue) return scanner_.FailExpecting(fmt::format("',' or '{}'", closer));
    children_.push_back({std::string(open.kind == Kind::kNode ? scanner_.TakeKeyword() : "")});
    ReadValue();
  }

  // Reads the whole of a scalar, or the start of anything else.
  void ReadValue() {
    if (const std::string_view name = scanner_.TakeName(); !name.empty()) return ReadNamed(name);
    if (AtQuote()) return Add(Kind::kString, scanner_.TakeString(/*is_bytes=*/false));
    if (scanner_.Take('[')) return Begin(Kind::kList);
    if (const std::string_view number = scanner_.TakeNumber(); !number.empty()) {
      return Add(Kind::kAtom, std::string(number));
    }
    if (scanner_.Take('(')) return Begin(Kind::kTuple);
    if (scanner_.At("{")) return Add(Kind::kAtom, std::string(scanner_.TakeBracketed()));
    if (!open_.empty()) scanner_.FailExpecting("a value");
  }

  void ReadNamed(std::string_view name) {
    if (name == "None") return Add(Kind::kNone, "");
    if (name == "b" && AtQuote()) return Add(Kind::kBytes, scanner_.TakeString(/*is_bytes=*/true));
    // The optimiser folds constant sets into these, which look like nodes but are not.
    if ((name == "frozenset" || name == "set") && scanner_.At("(")) {
      return Add(Kind::kAtom, std::string(name).append(scanner_.TakeBracketed()));
    }
    if (scanner_.Take('(')) return Begin(Kind::kNode, name);
    Add(Kind::kAtom, std::string(name));
  }

  bool AtQuote() { return scanner_.At("'") || scanner_.At("\""); }

  void Begin(Kind kind, std::string_view type = "") {
    open_.push_back({kind, type, children_.size()});
  }

  void Close() {
    const Open open = open_.back();
    open_.pop_back();
    const auto first = children_.begin() + static_cast<ptrdiff_t>(open.first_child);
    std::vector children(std::move_iterator{first}, std::move_iterator{children_.end()});
    children_.erase(first, children_.end());
    Add(open.kind, std::string(open.type), std::move(children));
  }

  void Add(Kind kind, std::string text, std::vector<TreeRecord::Child> children = {}) {
    if (!children_.empty()) children_.back().index = static_cast<uint32_t>(records_.size());
    records_.push_back({kind, std::move(text), std::move(children)});
  }

  internal::Scanner scanner_;
  std::vector<TreeRecord> records_;
  std::vector<Open> open_;
  std::vector<TreeRecord::Child> children_;  // Of all that is open. The last awaits its value.
};

}  // namespace

absl::StatusOr<std::vector<TreeRecord>> ReadAstDump(std::string_view file_name,
                                                    std::string_view text) {
  return DumpReader(file_name, text).Read();
}

}  // namespace opblame::parser
