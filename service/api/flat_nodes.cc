#include "service/api/flat_nodes.h"

#include <algorithm>

#include <fmt/core.h>

namespace opblame::api {

using parser::DocRecord;
using parser::TreeRecord;

// The API's enums are the parser's, in the same order, after an unspecified value.
static_assert(v1::DocumentOp_MAX - 1 == static_cast<int>(DocRecord::Op::kAnnotated));
static_assert(v1::TreeKind_MAX - 1 == static_cast<int>(TreeRecord::Kind::kTuple));

absl::StatusOr<std::vector<DocRecord>> ToRecords(
    const google::protobuf::RepeatedPtrField<v1::DocumentNode>& nodes) {
  std::vector<DocRecord> records;
  records.reserve(nodes.size());
  for (const v1::DocumentNode& node : nodes) {
    if (!v1::DocumentOp_IsValid(node.op())) {
      return absl::InvalidArgumentError(
          fmt::format("document node {}: its op is unknown", records.size()));
    }
    records.push_back(
        {.op = static_cast<DocRecord::Op>(std::max(node.op(), v1::DOCUMENT_OP_TEXT) - 1),
         .number = node.number(),
         .text = node.text(),
         .children = {node.children().begin(), node.children().end()}});
  }
  return records;
}

absl::StatusOr<std::vector<TreeRecord>> ToRecords(
    const google::protobuf::RepeatedPtrField<v1::TreeNode>& nodes) {
  std::vector<TreeRecord> records;
  records.reserve(nodes.size());
  for (const v1::TreeNode& node : nodes) {
    if (node.kind() == v1::TREE_KIND_UNSPECIFIED || !v1::TreeKind_IsValid(node.kind())) {
      return absl::InvalidArgumentError(
          fmt::format("tree node {}: its kind is missing or unknown", records.size()));
    }
    TreeRecord& record = records.emplace_back();
    record.kind = static_cast<TreeRecord::Kind>(node.kind() - 1);
    record.text = node.kind() == v1::TREE_KIND_BYTES ? node.data() : node.text();
    for (const v1::TreeChild& child : node.children()) {
      record.children.push_back({child.name(), child.index()});
    }
  }
  return records;
}

}  // namespace opblame::api
