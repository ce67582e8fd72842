#include "parser/layout/tree_json.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "parser/layout/internal/json.h"

namespace opblame::parser {
namespace {

using internal::Json;
using internal::JsonValue;
using DescribedTree = internal::Described<TreeRecord>;
using Kind = TreeRecord::Kind;
using Type = JsonValue::Type;

DescribedTree DescribeNode(Json& json, const JsonValue& object) {
  json.AllowOnly(object, {"type", "fields"});
  DescribedTree node = {
      {.kind = Kind::kNode, .text = json.Require(object, "type", Type::kString).text}};
  if (object.Find("fields") == nullptr) return node;
  for (const JsonValue* field : json.Require(object, "fields", Type::kArray).Children()) {
    const std::vector<const JsonValue*> pair = field->Children();
    if (field->type != Type::kArray || pair.size() != 2 || pair[0]->type != Type::kString) {
      json.Fail(*field, "a field is [\"name\", value]");
      break;
    }
    node.record.children.push_back({.name = pair[0]->text});
    node.children.push_back(pair[1]);
  }
  return node;
}

// Every value but a node is an object with one key.
struct Form {
  std::string_view key;
  Type type;
  Kind kind;
};

constexpr auto kForms = std::to_array<Form>({
    {"str", Type::kString, Kind::kString},
    {"atom", Type::kString, Kind::kAtom},
    {"list", Type::kArray, Kind::kList},
    {"tuple", Type::kArray, Kind::kTuple},
    {"bytes", Type::kString, Kind::kBytes},
    {"unset", Type::kBool, Kind::kUnset},
});

DescribedTree DescribeForm(Json& json, const JsonValue& object, const Form& form) {
  json.AllowOnly(object, {form.key});
  const JsonValue& value = json.Require(object, form.key, form.type);
  DescribedTree described = {{.kind = form.kind, .text = value.text}, value.Children()};
  described.record.children.resize(described.children.size());
  if (form.kind == Kind::kUnset) {
    if (value.text != "true") json.Fail(value, "\"unset\" must be true");
    described.record.text.clear();
  } else if (form.kind == Kind::kBytes) {
    if (value.text.size() % 2 != 0 || !std::ranges::all_of(value.text, absl::ascii_isxdigit)) {
      json.Fail(value, "\"bytes\" must be pairs of hexadecimal digits");
    } else {
      described.record.text = absl::HexStringToBytes(value.text);
    }
  }
  return described;
}

DescribedTree Describe(Json& json, const JsonValue& value) {
  if (value.type == Type::kNull) return {{.kind = Kind::kNone}};
  if (value.type == Type::kObject) {
    if (value.Find("type") != nullptr) return DescribeNode(json, value);
    for (const Form& form : kForms) {
      if (value.Find(form.key) != nullptr) return DescribeForm(json, value, form);
    }
  }
  json.Fail(value,
            R"(a value of a tree is null, or an object with "type", "list", "tuple", "str", )"
            R"("bytes", "atom" or "unset")");
  return {};
}

}  // namespace

absl::StatusOr<std::vector<TreeRecord>> ReadTreeJson(std::string_view file_name,
                                                     std::string_view text) {
  Json json(file_name, text);
  std::vector<TreeRecord> records = internal::Flatten<TreeRecord>(
      json, [&json](const JsonValue& value) { return Describe(json, value); },
      [](TreeRecord& record, size_t child, uint32_t index) {
        record.children[child].index = index;
      });
  if (!json.status().ok()) return json.status();
  return records;
}

}  // namespace opblame::parser
