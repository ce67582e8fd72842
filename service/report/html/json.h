// The data of a page. Every name from the input passes through here, and leaves as inert text.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "opblame/v1/common.pb.h"

namespace opblame::html {

// Writes JSON that is safe inside a <script> element: it has no `<`, and control and bidirectional
// characters are spelled out for the reader, as on a terminal.
//
//   json.Open('{').Field("name", "a").Key("sizes").Row(1, 2).Close('}');
class Json {
 public:
  Json& Open(char bracket);
  Json& Close(char bracket);
  Json& Key(std::string_view name);
  Json& Value(std::string_view text);
  Json& Value(double number);

  // A bool is written as 0 or 1.
  Json& Value(std::integral auto number) {
    std::is_signed_v<decltype(number)> ? writer_.Int64(number) : writer_.Uint64(number);
    return *this;
  }

  Json& Field(std::string_view name, const auto& value) { return Key(name).Value(value); }

  // An array of these values.
  Json& Row(const auto&... values) {
    Open('[');
    (Value(values), ...);
    return Close(']');
  }

  // An array of a range's elements.
  Json& List(const auto& values) {
    Open('[');
    for (const auto& value : values) Value(value);
    return Close(']');
  }

  // A member whose value is an array, of what `write(element, json)` writes.
  Json& Each(std::string_view name, const auto& elements, const auto& write) {
    Key(name).Open('[');
    for (const auto& element : elements) write(element, *this);
    return Close(']');
  }

  // What was written, as an element that a script finds by `id`.
  std::string ToElement(std::string_view id) const;

 private:
  rapidjson::StringBuffer text_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{text_};
};

// These write values for web/shell.js to show.
void WriteInput(const v1::InputSummary& input, Json& json);
void WriteProblems(const google::protobuf::RepeatedPtrField<v1::Problem>& problems, Json& json);

}  // namespace opblame::html
