#include "service/report/html/json.h"

#include <fmt/core.h>

#include "printer/text.h"

namespace opblame::html {

Json& Json::Literal(std::string_view text) {
  if (!text_.empty() && text_.back() != '[' && text_.back() != '{' && text_.back() != ':')
    text_ += ',';
  text_ += text;
  return *this;
}

Json& Json::Open(char bracket) { return Literal({&bracket, 1}); }

Json& Json::Close(char bracket) {
  text_ += bracket;
  return *this;
}

Json& Json::Key(std::string_view name) { return Value(name).Close(':'); }

Json& Json::Value(std::string_view text) {
  Literal("\"");
  for (const char character : printer::Escape(text)) {
    if (character == '"' || character == '\\') text_ += '\\';
    if (character == '<') {
      text_ += "\\u003c";
    } else {
      text_ += character;
    }
  }
  return Close('"');
}

std::string Json::ToElement(std::string_view id) const {
  return fmt::format("<script type=\"application/json\" id=\"{}\">{}</script>\n", id, text_);
}

void WriteInput(const v1::InputSummary& input, Json& json) {
  json.Open('{').Field("format", input.format()).Field("rankCount", input.rank_count());
  json.Field("unjoinedNs", input.unjoined_ns());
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
