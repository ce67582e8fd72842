#include "printer/tree.h"

#include <utility>

#include "printer/internal/tree_data.h"
#include "printer/text.h"

namespace opblame::printer {
namespace {

using internal::TreeData;
using Kind = TreeData::Kind;

uint32_t Intern(TreeData& data, std::string_view text, Kind kind = Kind::kAtom) {
  auto& known = kind == Kind::kString  ? data.strings
                : kind == Kind::kBytes ? data.bytes
                                       : data.words;
  const auto [entry, is_new] =
      known.try_emplace(absl::string_view(text.data(), text.size()), data.symbols.size());
  if (is_new) {
    std::string readable = kind == Kind::kString  ? Quote(text)
                           : kind == Kind::kBytes ? QuoteBytes(text)
                                                  : Escape(text);
    const int64_t width = DisplayWidth(readable);
    data.symbols.push_back({std::string(text), std::move(readable), width});
  }
  return entry->second;
}

void AddEdge(TreeData& data, uint32_t name, Tree::Id id) {
  const auto number = static_cast<uint32_t>(id);
  data.edges.push_back(
      {name, number < data.values.size() - 1 ? number + 1 : TreeData::kUnsetValue});
}

// Adds a value that owns the last `edge_count` edges.
Tree::Id AddValue(TreeData& data, Kind kind, std::string_view text, size_t edge_count = 0) {
  data.values.push_back({.kind = kind,
                         .symbol = Intern(data, text, kind),
                         .first_edge = static_cast<uint32_t>(data.edges.size() - edge_count),
                         .edge_count = static_cast<uint32_t>(edge_count)});
  return static_cast<Tree::Id>(data.values.size() - 2);
}

Tree::Id AddSequence(TreeData& data, Kind kind, std::span<const Tree::Id> items) {
  for (const Tree::Id item : items) AddEdge(data, TreeData::kNoName, item);
  return AddValue(data, kind, "", items.size());
}

}  // namespace

Tree::Tree() : data_(std::make_unique<TreeData>()) {
  Intern(*data_, "");
  Unset();
}

Tree::Tree(Tree&&) noexcept = default;
Tree& Tree::operator=(Tree&&) noexcept = default;
Tree::~Tree() = default;

Tree::Id Tree::Node(std::string_view type, std::span<const Field> fields) {
  for (const Field& field : fields) AddEdge(*data_, Intern(*data_, field.name), field.value);
  return AddValue(*data_, Kind::kNode, type, fields.size());
}

Tree::Id Tree::List(std::span<const Id> items) { return AddSequence(*data_, Kind::kList, items); }
Tree::Id Tree::Tuple(std::span<const Id> items) { return AddSequence(*data_, Kind::kTuple, items); }
Tree::Id Tree::String(std::string_view text) { return AddValue(*data_, Kind::kString, text); }
Tree::Id Tree::Bytes(std::string_view bytes) { return AddValue(*data_, Kind::kBytes, bytes); }
Tree::Id Tree::Atom(std::string_view text) { return AddValue(*data_, Kind::kAtom, text); }
Tree::Id Tree::None() { return AddValue(*data_, Kind::kNone, "None"); }
Tree::Id Tree::Unset() { return AddValue(*data_, Kind::kUnset, "<unset>"); }

size_t Tree::size() const { return data_->values.size() - 1; }

}  // namespace opblame::printer
