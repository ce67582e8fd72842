// JSON in which each value knows where it was written. It is flat, so any depth is fine.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/status/status.h>

namespace opblame::parser::internal {

// A value is followed in memory by all that it holds; an object, by key, value, key, value...
struct JsonValue {
  enum class Type : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  // The items of an array, or the keys and values of an object.
  std::vector<const JsonValue*> Children() const;

  // The value of an object's key, or null.
  const JsonValue* Find(std::string_view key) const;

  Type type;
  size_t offset;
  size_t size = 1;   // This value and all that it holds.
  std::string text;  // A string's value, or a number or a boolean as written.
};

// Keeps the first error, so that a reader may carry on to the end of a record and then check.
class Json {
 public:
  // Both must outlive this.
  Json(std::string_view file_name, std::string_view text);

  const absl::Status& status() const { return status_; }
  // Only if the status is OK.
  const JsonValue& root() const { return values_.front(); }

  void Fail(const JsonValue& value, std::string_view cause);

  // The value of a key that `object` must have. After a failure, it is a null.
  const JsonValue& Require(const JsonValue& object, std::string_view key);
  const JsonValue& Require(const JsonValue& object, std::string_view key, JsonValue::Type type);

  // Fails if `object` has any other key, or one of these twice.
  void AllowOnly(const JsonValue& object, std::initializer_list<std::string_view> keys);

 private:
  std::string_view file_name_;
  std::string_view text_;
  std::vector<JsonValue> values_;
  absl::Status status_;
};

// `text` in quotes, short and safe enough for a message.
std::string Mention(std::string_view text);

// A record, and the JSON of its children.
template <typename Record>
struct Described {
  Record record;
  std::vector<const JsonValue*> children;
};

// Lists the records from the leaves up. `describe(value)` gives a Described<Record>, and
// `link(record, n, index)` tells a record where its nth child went.
template <typename Record>
std::vector<Record> Flatten(const Json& json, auto describe, auto link) {
  struct Open {
    Described<Record> described;
    size_t linked = 0;
  };
  std::vector<Record> records;
  std::vector<Open> stack;
  if (json.status().ok()) stack.push_back({describe(json.root())});
  while (!stack.empty() && json.status().ok()) {
    auto& [described, linked] = stack.back();
    if (linked < described.children.size()) {
      stack.push_back({describe(*described.children[linked])});
      continue;
    }
    records.push_back(std::move(described.record));
    stack.pop_back();
    if (stack.empty()) break;
    Open& parent = stack.back();
    link(parent.described.record, parent.linked++, static_cast<uint32_t>(records.size() - 1));
  }
  return records;
}

}  // namespace opblame::parser::internal
