#include "service/report/views/records.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "printer/render_tree.h"
#include "service/report/views/common.h"
#include "service/report/views/words.h"

namespace opblame::views {
namespace {

using printer::Doc;
using printer::Style;
using printer::Styled;
using printer::Tree;

bool IsNumeric(std::string_view value) {
  return value.find_first_not_of("-0123456789") == std::string_view::npos;
}

Doc Field(std::string_view name, const std::string& value) {
  return {Styled(Style::kField, name), "=", value};
}

Doc Wrapped(std::vector<Doc> parts) { return printer::Fill(std::move(parts), printer::Line()); }

// A record has too many fields for a row of a table.
Doc FusionView(const v1::FusionRecord& record) {
  const auto number = [](std::string_view name, auto value) {
    return Field(name, fmt::to_string(value));
  };
  const v1::Memory& memory = record.memory();
  std::vector<Doc> originals(record.original_operators().begin(),
                             record.original_operators().end());
  return printer::Indent(Lines({
      Styled(Style::kName, record.name()),
      Wrapped(
          {Field("model", record.model()),
           Field("model_id", record.has_model_id() ? fmt::to_string(record.model_id()) : "unknown"),
           number("rank", record.rank()), number("level", record.level()),
           Field("type", record.type()), number("thread", record.thread_id()),
           number("tick", record.timestamp_ticks())}),
      Wrapped({number("input_bytes", memory.input_bytes()),
               number("output_bytes", memory.output_bytes()),
               number("weight_bytes", memory.weight_bytes()),
               number("workspace_bytes", memory.workspace_bytes()),
               number("total_bytes", memory.total_bytes())}),
      {Styled(Style::kField, Count(record.operator_count(), "operator")), ": ",
       printer::Indent(printer::Fill(std::move(originals), {",", printer::Line()}))},
  }));
}

// Records of one family can differ in their fields, so the columns are all that occur.
Doc RawTable(const v1::ListRecordsResponse& response, int width) {
  std::vector<printer::Column> columns;
  std::map<std::string_view, size_t> positions;
  for (const v1::Record& record : response.records()) {
    for (const v1::RecordField& field : record.raw().fields()) {
      const auto [position, is_new] = positions.try_emplace(field.name(), columns.size());
      if (is_new) columns.push_back(NumberColumn(field.name()));
      if (!IsNumeric(field.value())) {
        columns[position->second].alignment = printer::Alignment::kLeft;
        columns[position->second].shrink = printer::Shrink::kReadily;
      }
    }
  }
  printer::Table table(columns);
  for (const v1::Record& record : response.records()) {
    std::vector<printer::Cell> cells(columns.size());
    for (const v1::RecordField& field : record.raw().fields())
      cells[positions[field.name()]] = field.value();
    table.AddRow(std::move(cells));
  }
  return table.ToDoc(width);
}

Tree::Id AddFusion(const v1::FusionRecord& record, Tree& tree) {
  const auto number = [&tree](auto value) { return tree.Atom(fmt::to_string(value)); };
  std::vector<Tree::Id> originals;
  for (const std::string& name : record.original_operators())
    originals.push_back(tree.String(name));
  const v1::Memory& memory = record.memory();
  const Tree::Id sizes = tree.Node("Memory", {{"input_bytes", number(memory.input_bytes())},
                                              {"output_bytes", number(memory.output_bytes())},
                                              {"weight_bytes", number(memory.weight_bytes())},
                                              {"workspace_bytes", number(memory.workspace_bytes())},
                                              {"total_bytes", number(memory.total_bytes())}});
  return tree.Node("FusionRecord",
                   {{"name", tree.String(record.name())},
                    {"original_operators", tree.List(originals)},
                    {"memory", sizes},
                    {"model", tree.String(record.model())},
                    {"model_id", record.has_model_id() ? number(record.model_id()) : tree.None()},
                    {"rank", number(record.rank())},
                    {"level", number(record.level())},
                    {"type", tree.String(record.type())},
                    {"thread_id", number(record.thread_id())},
                    {"timestamp_ticks", number(record.timestamp_ticks())},
                    {"time_ns", number(record.time_ns())}});
}

Tree::Id AddRaw(std::string_view family, const v1::RawRecord& record, Tree& tree) {
  std::vector<Tree::Field> fields;
  for (const v1::RecordField& field : record.fields()) {
    const std::string& value = field.value();
    fields.push_back(
        {field.name(), !value.empty() && IsNumeric(value) ? tree.Atom(value) : tree.String(value)});
  }
  return tree.Node(family, fields);
}

Doc Headline(const v1::ListRecordsResponse& response) {
  return Heading(Count(response.record_count(), response.family() + " record"), {},
                 response.problems());
}

}  // namespace

Doc View(const v1::ListRecordsResponse& response, int width) {
  std::vector<Doc> sections = {Headline(response)};
  for (const v1::Record& record : response.records()) {
    if (record.has_fusion()) sections.push_back(FusionView(record.fusion()));
  }
  if (std::ranges::any_of(response.records(), &v1::Record::has_raw)) {
    sections.push_back(RawTable(response, width));
  }
  if (response.record_count() == 0)
    sections.push_back(Remark("Records come only from Ascend captures; --family names a kind."));
  sections.push_back(ShownOf(response.records_size(), response.record_count(), "record"));
  return Sections(std::move(sections));
}

std::string RenderAsTrees(const v1::ListRecordsResponse& response,
                          const printer::RenderOptions& options) {
  Tree tree;
  std::vector<Tree::Id> roots;
  for (const v1::Record& record : response.records()) {
    roots.push_back(record.has_fusion() ? AddFusion(record.fusion(), tree)
                                        : AddRaw(response.family(), record.raw(), tree));
  }
  tree.List(roots);
  std::string text = Render(Headline(response), options) + "\n";
  if (!roots.empty())
    text += "\n" + RenderTree(tree, {.format = options.format, .width = options.width});
  const Doc remark = ShownOf(response.records_size(), response.record_count(), "record");
  if (!remark.empty()) text += "\n" + Render(remark, options) + "\n";
  return text;
}

}  // namespace opblame::views
