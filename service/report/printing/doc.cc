#include "service/report/printing/doc.h"

#include <map>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "parser/layout/doc_json.h"
#include "printer/style.h"
#include "printer/text.h"

namespace opblame::service {
namespace {

using parser::DocRecord;
using printer::Doc;
using Op = DocRecord::Op;
using GroupIds = std::map<std::string_view, printer::GroupId>;

GroupIds NameGroups(std::span<const DocRecord> records) {
  GroupIds ids = {{"", printer::GroupId::kNone}};
  for (const DocRecord& record : records) {
    if (record.op == Op::kGroup || record.op == Op::kBrokenGroup) {
      ids.try_emplace(record.text, printer::NewGroupId());
    }
  }
  return ids;
}

std::optional<std::string> FindFault(const DocRecord& record, size_t index, const GroupIds& ids) {
  const auto name = [&record] { return printer::ShortenMiddle(printer::Quote(record.text), 40); };
  if (record.op > Op::kAnnotated) return "its op is unknown";
  if (record.op < Op::kConcat && !record.children.empty()) return "text and lines have no children";
  if (record.op == Op::kIfBreak) {
    if (record.children.size() != 2) return "if_break needs two children: broken and flat";
    if (!ids.contains(record.text)) return "no group has the id " + name();
  }
  if (record.op == Op::kStyled && !printer::StyleNamed(record.text)) {
    return "unknown style " + name();
  }
  for (const uint32_t child : record.children) {
    if (child >= index) return fmt::format("its child {} does not come before it", child);
  }
  return std::nullopt;
}

Doc Build(const DocRecord& record, std::vector<Doc> children, const GroupIds& ids) {
  const auto body = [&children] { return printer::Concat(std::move(children)); };
  switch (record.op) {
    case Op::kText:
      return record.text;
    case Op::kLine:
      return printer::Line();
    case Op::kSoftLine:
      return printer::SoftLine();
    case Op::kHardLine:
      return printer::HardLine();
    case Op::kConcat:
      return body();
    case Op::kGroup:
      return printer::Group(body(), ids.at(record.text));
    case Op::kBrokenGroup:
      return printer::BrokenGroup(body(), ids.at(record.text));
    case Op::kIfBreak:
      return printer::IfBreak(children[0], children[1], ids.at(record.text));
    case Op::kFill:
      return printer::Fill(std::move(children));
    case Op::kNest:
      return printer::Nest(record.number, body());
    case Op::kAlign:
      return printer::Align(body());
    case Op::kPrefix:
      return printer::Prefix(record.text, body());
    case Op::kStyled:
      return printer::Styled(*printer::StyleNamed(record.text), body());
    case Op::kAnnotated:
      return printer::Annotated(record.number, body());
  }
  return {};
}

}  // namespace

absl::StatusOr<std::vector<DocRecord>> ReadDocRecords(std::string_view file_name,
                                                      std::string_view text) {
  return parser::ReadDocJson(
      file_name, text, [](std::string_view name) { return printer::StyleNamed(name).has_value(); });
}

absl::StatusOr<Doc> BuildDoc(std::span<const DocRecord> records) {
  const GroupIds ids = NameGroups(records);
  std::vector<Doc> docs;
  docs.reserve(records.size());
  for (const DocRecord& record : records) {
    if (const std::optional<std::string> fault = FindFault(record, docs.size(), ids)) {
      return absl::InvalidArgumentError(fmt::format("document node {}: {}", docs.size(), *fault));
    }
    std::vector<Doc> children;
    children.reserve(record.children.size());
    for (const uint32_t child : record.children) children.push_back(docs[child]);
    docs.push_back(Build(record, std::move(children), ids));
  }
  return docs.empty() ? Doc() : docs.back();
}

}  // namespace opblame::service
