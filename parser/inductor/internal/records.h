// The log's framing: a glog line that ends in JSON, then payload lines that start with a tab.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <absl/status/status.h>

#include "parser/io/file.h"
#include "parser/io/problems.h"

namespace opblame::parser::inductor::internal {

struct Record {
  std::string kind;  // The JSON's first key, or the name of an artifact.
  std::string body;  // That key's value, as JSON.
  std::string payload;
  std::string compile_id;
  int32_t rank = 0;
  std::string process;  // Its id.
  Place place;
};

// The JSON of a record's first line. Empty for any other line.
std::string_view EnvelopeOf(std::string_view line);

// A payload that does not match its checksum is counted, and still passed on.
absl::Status ForEachRecord(const File& file, Problems& problems,
                           const std::function<void(const Record&)>& visit);

}  // namespace opblame::parser::inductor::internal
