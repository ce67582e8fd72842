#include "service/report/printing/tree.h"

#include <optional>
#include <string>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "parser/layout/tree_json.h"
#include "parser/python/ast_dump.h"

namespace opblame::service {
namespace {

using parser::TreeRecord;
using printer::Tree;
using Kind = TreeRecord::Kind;

std::optional<std::string> FindFault(const TreeRecord& record, size_t index) {
  if (record.kind > Kind::kTuple) return "its kind is unknown";
  if (record.kind < Kind::kNode && !record.children.empty()) return "a scalar has no children";
  for (const auto& [name, child] : record.children) {
    if (child >= index) return fmt::format("its child {} does not come before it", child);
    if (record.kind != Kind::kNode && !name.empty()) return "the items of a list have no names";
  }
  return std::nullopt;
}

std::vector<Tree::Id> ItemsOf(const TreeRecord& record) {
  std::vector<Tree::Id> items;
  items.reserve(record.children.size());
  for (const TreeRecord::Child& child : record.children) items.push_back(Tree::Id{child.index});
  return items;
}

std::vector<Tree::Field> FieldsOf(const TreeRecord& record) {
  std::vector<Tree::Field> fields;
  fields.reserve(record.children.size());
  for (const auto& [name, index] : record.children) fields.push_back({name, Tree::Id{index}});
  return fields;
}

Tree::Id Add(const TreeRecord& record, Tree& tree) {
  switch (record.kind) {
    case Kind::kNone:
      return tree.None();
    case Kind::kUnset:
      return tree.Unset();
    case Kind::kAtom:
      return tree.Atom(record.text);
    case Kind::kString:
      return tree.String(record.text);
    case Kind::kBytes:
      return tree.Bytes(record.text);
    case Kind::kNode:
      return tree.Node(record.text, FieldsOf(record));
    case Kind::kList:
      return tree.List(ItemsOf(record));
    case Kind::kTuple:
      return tree.Tuple(ItemsOf(record));
  }
  return {};
}

}  // namespace

absl::StatusOr<std::vector<TreeRecord>> ReadTreeRecords(std::string_view file_name,
                                                        std::string_view text) {
  const std::string_view trimmed = parser::Trim(text);
  // A JSON array is no tree, but the JSON reader says best what is wrong with it.
  const bool is_json =
      trimmed.starts_with('{') || trimmed == "null" ||
      (trimmed.starts_with('[') && parser::Trim(trimmed.substr(1)).starts_with('{'));
  return is_json ? parser::ReadTreeJson(file_name, text) : parser::ReadAstDump(file_name, text);
}

absl::StatusOr<Tree> BuildTree(std::span<const TreeRecord> records) {
  Tree tree;
  for (const TreeRecord& record : records) {
    if (const std::optional<std::string> fault = FindFault(record, tree.size())) {
      return absl::InvalidArgumentError(fmt::format("tree node {}: {}", tree.size(), *fault));
    }
    Add(record, tree);
  }
  return tree;
}

}  // namespace opblame::service
