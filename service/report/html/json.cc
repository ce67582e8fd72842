#include "service/report/html/json.h"

#include <cmath>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "printer/text.h"
#include "service/report/views/common.h"

namespace opblame::html {

Json& Json::Open(char bracket) {
  bracket == '{' ? writer_.StartObject() : writer_.StartArray();
  return *this;
}

Json& Json::Close(char bracket) {
  bracket == '}' ? writer_.EndObject() : writer_.EndArray();
  return *this;
}

Json& Json::Key(std::string_view name) { return Value(name); }

Json& Json::Value(std::string_view text) {
  const std::string escaped = printer::Escape(text);
  writer_.String(escaped.data(), escaped.size());
  return *this;
}

Json& Json::Value(double number) {
  writer_.Double(std::isfinite(number) ? number : 0);
  return *this;
}

std::string Json::ToElement(std::string_view id) const {
  return fmt::format("<script type=\"application/json\" id=\"{}\">{}</script>\n", id,
                     absl::StrReplaceAll(text_.GetString(), {{"<", "\\u003c"}}));
}

void WriteInput(const v1::InputSummary& input, Json& json) {
  json.Open('{').Field("format", input.format()).Field("rankCount", input.rank_count());
  json.Field("unjoinedNs", input.unjoined_ns());
  if (input.step_source() > v1::STEP_SOURCE_WHOLE_PROFILE)
    json.Field("steps", views::StepsOf(input));
  json.Key("chips").List(input.chips()).Key("notes").List(input.notes()).Close('}');
}

void WriteProblems(const google::protobuf::RepeatedPtrField<v1::Problem>& problems, Json& json) {
  json.Open('[');
  for (const v1::Problem& problem : problems) {
    json.Open('{').Field("kind", problem.kind()).Field("count", problem.count());
    json.Field("message", problem.message()).Field("file", problem.file());
    if (problem.has_offset_bytes()) json.Field("offset", problem.offset_bytes());
    json.Close('}');
  }
  json.Close(']');
}

}  // namespace opblame::html
