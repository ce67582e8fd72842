#include "parser/layout/internal/json.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "parser/io/syntax_error.h"

namespace opblame::parser::internal {
namespace {

using Type = JsonValue::Type;

// RapidJSON's events do not say where they start, so this finds each one after the last.
class Collector : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Collector> {
 public:
  Collector(std::string_view text, const rapidjson::MemoryStream& stream,
            std::vector<JsonValue>& values)
      : text_(text), stream_(stream), values_(values) {}

  bool Null() { return Scalar(Type::kNull, ""); }
  bool Bool(bool value) { return Scalar(Type::kBool, value ? "true" : "false"); }
  bool RawNumber(const char* text, size_t size, bool) {
    return Scalar(Type::kNumber, {text, size});
  }
  bool String(const char* text, size_t size, bool) { return Scalar(Type::kString, {text, size}); }
  bool StartObject() { return Open(Type::kObject); }
  bool StartArray() { return Open(Type::kArray); }
  bool EndObject(size_t) { return Close(); }
  bool EndArray(size_t) { return Close(); }

 private:
  size_t NextToken() const { return text_.find_first_not_of(" \t\r\n,:", token_end_); }

  bool Scalar(Type type, std::string_view text) {
    values_.push_back({.type = type, .offset = NextToken(), .text = std::string(text)});
    token_end_ = stream_.Tell();
    return true;
  }

  bool Open(Type type) {
    open_.push_back(values_.size());
    values_.push_back({.type = type, .offset = NextToken()});
    token_end_ = values_.back().offset + 1;
    return true;
  }

  bool Close() {
    values_[open_.back()].size = values_.size() - open_.back();
    open_.pop_back();
    token_end_ = NextToken() + 1;
    return true;
  }

  std::string_view text_;
  const rapidjson::MemoryStream& stream_;
  std::vector<JsonValue>& values_;
  std::vector<size_t> open_;
  size_t token_end_ = 0;
};

std::string CauseOf(rapidjson::ParseErrorCode code) {
  std::string cause = rapidjson::GetParseError_En(code);
  cause.front() = absl::ascii_tolower(cause.front());
  if (cause.ends_with('.')) cause.pop_back();
  return cause;
}

const JsonValue& Missing() {
  static const JsonValue kMissing = {.type = Type::kNull, .offset = 0};
  return kMissing;
}

}  // namespace

std::vector<const JsonValue*> JsonValue::Children() const {
  std::vector<const JsonValue*> children;
  for (const JsonValue* child = this + 1; child != this + size; child += child->size) {
    children.push_back(child);
  }
  return children;
}

const JsonValue* JsonValue::Find(std::string_view key) const {
  for (const JsonValue* name = this + 1; name != this + size; name += 1 + name[1].size) {
    if (name->text == key) return name + 1;
  }
  return nullptr;
}

Json::Json(std::string_view file_name, std::string_view text) : file_name_(file_name), text_(text) {
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag |
                              rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::MemoryStream stream(text.data(), text.size());
  Collector collector(text, stream, values_);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, collector);
  if (result.IsError()) {
    const bool ends_early = result.Offset() >= text.size();
    status_ =
        SyntaxError(file_name, text, result.Offset(),
                    "bad JSON: " + (ends_early ? "it ends too soon" : CauseOf(result.Code())));
  } else if (stream.Tell() < text.size()) {
    status_ = SyntaxError(file_name, text, stream.Tell(), "bad JSON: a NUL byte");
  }
}

void Json::Fail(const JsonValue& value, std::string_view cause) {
  if (status_.ok()) status_ = SyntaxError(file_name_, text_, value.offset, cause);
}

const JsonValue& Json::Require(const JsonValue& object, std::string_view key) {
  if (const JsonValue* value = object.Find(key)) return *value;
  Fail(object, fmt::format("this object needs the key \"{}\"", key));
  return Missing();
}

const JsonValue& Json::Require(const JsonValue& object, std::string_view key, Type type) {
  constexpr std::array kTypeNames = {"null",     "true or false", "a number",
                                     "a string", "an array",      "an object"};
  const JsonValue& value = Require(object, key);
  if (value.type == type) return value;
  Fail(value, fmt::format("\"{}\" must be {}", key, kTypeNames[static_cast<size_t>(type)]));
  return Missing();
}

void Json::AllowOnly(const JsonValue& object, std::initializer_list<std::string_view> keys) {
  const std::vector<const JsonValue*> members = object.Children();
  for (size_t index = 0; index < members.size() && status_.ok(); index += 2) {
    const JsonValue& key = *members[index];
    if (std::ranges::find(keys, key.text) == keys.end()) {
      Fail(key, fmt::format("unexpected key {}; this object takes \"{}\"", Mention(key.text),
                            fmt::join(keys, "\", \"")));
    } else if (object.Find(key.text) != members[index + 1]) {
      Fail(key, fmt::format("the key {} is repeated", Mention(key.text)));
    }
  }
}

std::string Mention(std::string_view text) {
  constexpr size_t kMaxBytes = 40;
  return fmt::format("\"{}{}\"", absl::CHexEscape(std::string(text.substr(0, kMaxBytes))),
                     text.size() > kMaxBytes ? "..." : "");
}

}  // namespace opblame::parser::internal
