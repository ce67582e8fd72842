#include "parser/layout/doc_json.h"

#include <optional>
#include <set>
#include <string>

#include <fmt/core.h>

#include "parser/io/text.h"
#include "parser/layout/internal/json.h"

namespace opblame::parser {
namespace {

using internal::Json;
using internal::JsonValue;
using internal::Mention;
using DescribedDoc = internal::Described<DocRecord>;
using Op = DocRecord::Op;
using Type = JsonValue::Type;

class DocReader {
 public:
  DocReader(Json& json, const std::function<bool(std::string_view)>& is_style)
      : json_(json), is_style_(is_style) {}

  DescribedDoc Describe(const JsonValue& value) {
    if (value.type == Type::kString) return {{.op = Op::kText, .text = value.text}};
    if (value.type == Type::kArray) return {{.op = Op::kConcat}, value.Children()};
    if (value.type == Type::kObject) return DescribeObject(value);
    json_.Fail(value, "a document is a string, an array, or an object with an \"op\"");
    return {};
  }

  void CheckGroupsExist() {
    for (const JsonValue* name : followed_groups_) {
      if (!groups_.contains(name->text)) {
        return json_.Fail(*name, fmt::format("no group has the id {}", Mention(name->text)));
      }
    }
  }

 private:
  DescribedDoc DescribeObject(const JsonValue& object) {
    const JsonValue& op = json_.Require(object, "op", Type::kString);
    if (op.text == "line") return Leaf(object, Op::kLine);
    if (op.text == "softline") return Leaf(object, Op::kSoftLine);
    if (op.text == "hardline") return Leaf(object, Op::kHardLine);
    if (op.text == "group") return Group(object);
    if (op.text == "if_break") return IfBreak(object);
    if (op.text == "fill") return Fill(object);
    if (op.text == "indent") return Wrapper(object, {.op = Op::kNest, .number = 2}, {"op", "doc"});
    if (op.text == "align") return Wrapper(object, {.op = Op::kAlign}, {"op", "doc"});
    if (op.text == "nest") {
      return Wrapper(object, {.op = Op::kNest, .number = Integer(object, "n")}, {"op", "n", "doc"});
    }
    if (op.text == "prefix") {
      const JsonValue& text = json_.Require(object, "text", Type::kString);
      return Wrapper(object, {.op = Op::kPrefix, .text = text.text}, {"op", "text", "doc"});
    }
    if (op.text == "styled") return Styled(object);
    if (op.text == "annotated") {
      return Wrapper(object, {.op = Op::kAnnotated, .number = Integer(object, "id")},
                     {"op", "id", "doc"});
    }
    json_.Fail(op, fmt::format("unknown op {}; expected line, softline, hardline, group, if_break, "
                               "fill, indent, nest, align, prefix, styled or annotated",
                               Mention(op.text)));
    return {};
  }

  DescribedDoc Leaf(const JsonValue& object, Op op) {
    json_.AllowOnly(object, {"op"});
    return {{.op = op}};
  }

  DescribedDoc Wrapper(const JsonValue& object, DocRecord record,
                       std::initializer_list<std::string_view> keys) {
    json_.AllowOnly(object, keys);
    return {std::move(record), {&json_.Require(object, "doc")}};
  }

  DescribedDoc Group(const JsonValue& object) {
    DocRecord record = {.op = Op::kGroup};
    if (object.Find("break") && json_.Require(object, "break", Type::kBool).text == "true") {
      record.op = Op::kBrokenGroup;
    }
    if (const JsonValue* name = GroupName(object, "id")) {
      record.text = name->text;
      groups_.insert(name->text);
    }
    return Wrapper(object, std::move(record), {"op", "doc", "break", "id"});
  }

  DescribedDoc IfBreak(const JsonValue& object) {
    json_.AllowOnly(object, {"op", "broken", "flat", "group"});
    DocRecord record = {.op = Op::kIfBreak};
    if (const JsonValue* name = GroupName(object, "group")) {
      record.text = name->text;
      followed_groups_.push_back(name);
    }
    return {std::move(record), {&json_.Require(object, "broken"), &json_.Require(object, "flat")}};
  }

  DescribedDoc Fill(const JsonValue& object) {
    json_.AllowOnly(object, {"op", "parts"});
    return {{.op = Op::kFill}, json_.Require(object, "parts", Type::kArray).Children()};
  }

  DescribedDoc Styled(const JsonValue& object) {
    const JsonValue& style = json_.Require(object, "style", Type::kString);
    if (is_style_ && !is_style_(style.text)) {
      json_.Fail(style, fmt::format("unknown style {}", Mention(style.text)));
    }
    return Wrapper(object, {.op = Op::kStyled, .text = style.text}, {"op", "style", "doc"});
  }

  // Null if the key is absent.
  const JsonValue* GroupName(const JsonValue& object, std::string_view key) {
    if (object.Find(key) == nullptr) return nullptr;
    const JsonValue& name = json_.Require(object, key, Type::kString);
    if (name.text.empty()) json_.Fail(name, "a group's id may not be empty");
    return &name;
  }

  int32_t Integer(const JsonValue& object, std::string_view key) {
    const JsonValue& value = json_.Require(object, key, Type::kNumber);
    std::string_view digits = value.text;
    if (digits.ends_with(".0")) digits.remove_suffix(2);  // As Python writes a whole float.
    const std::optional<int32_t> number = ParseNumber<int32_t>(digits);
    if (!number) json_.Fail(value, fmt::format("\"{}\" must be a 32-bit integer", key));
    return number.value_or(0);
  }

  Json& json_;
  const std::function<bool(std::string_view)>& is_style_;
  std::set<std::string_view> groups_;
  std::vector<const JsonValue*> followed_groups_;
};

}  // namespace

absl::StatusOr<std::vector<DocRecord>> ReadDocJson(
    std::string_view file_name, std::string_view text,
    const std::function<bool(std::string_view)>& is_style) {
  Json json(file_name, text);
  DocReader reader(json, is_style);
  std::vector<DocRecord> records = internal::Flatten<DocRecord>(
      json, [&reader](const JsonValue& value) { return reader.Describe(value); },
      [](DocRecord& record, size_t, uint32_t index) { record.children.push_back(index); });
  reader.CheckGroupsExist();
  if (!json.status().ok()) return json.status();
  return records;
}

}  // namespace opblame::parser
