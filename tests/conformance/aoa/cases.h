// Reads the reference cases, which are JSON documents, one a line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <rapidjson/document.h>

#include "parser/io/text.h"
#include "tests/support/files.h"

namespace opblame::testing {

using Json = rapidjson::Value;

inline std::vector<rapidjson::Document> ReadCases(std::string_view file) {
  const std::string bytes = ReadBytes(SharedFolder() / "aoa" / file);
  std::vector<rapidjson::Document> cases;
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::string_view line = parser::TakeLine(rest);
    cases.emplace_back().Parse(line.data(), line.size());
  }
  return cases;
}

// Null is "".
inline std::string Text(const Json& json) {
  return json.IsNull() ? "" : std::string(json.GetString(), json.GetStringLength());
}

inline std::vector<std::string> Texts(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& item : list.GetArray()) texts.push_back(Text(item));
  return texts;
}

}  // namespace opblame::testing
