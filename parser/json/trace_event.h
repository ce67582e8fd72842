// An event of Chrome's trace format, which many profilers write. Most of one is never decoded.
#pragma once

#include <string_view>
#include <vector>

#include "parser/json/cursor.h"
#include "parser/json/templates.h"

namespace opblame::parser::json {

// Each is as Cursor::Loose() gives it, and empty if absent.
struct TraceEvent {
  std::string_view phase, category, name, process, thread, start, duration, id;
};

// Reads one event after another into the same places, which only it may change.
class TraceEventReader {
 public:
  struct Field {
    std::string_view key;
    std::string_view* value;  // Its data is null if the key is absent.
  };

  // `arguments` are the members of "args" that are wanted. Several may have one place.
  TraceEventReader(TraceEvent& event, std::vector<Field> arguments);

  void Read(Cursor& json) {
    json.Peek();
    const size_t size = templates_.Match(json.rest());
    size != 0 ? json.Consume(size) : Parse(json);
  }

 private:
  void Parse(Cursor& json);
  std::vector<std::string_view*> Places() const;

  const std::vector<Field> members_;
  const std::vector<Field> arguments_;
  Templates templates_;
  std::vector<Templates::Value> values_;
};

}  // namespace opblame::parser::json
