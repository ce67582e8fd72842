#include "parser/json/trace_event.h"

#include <algorithm>
#include <utility>

namespace opblame::parser::json {

TraceEventReader::TraceEventReader(TraceEvent& event, std::vector<Field> arguments)
    : members_{{"ph", &event.phase},     {"cat", &event.category}, {"name", &event.name},
               {"pid", &event.process},  {"tid", &event.thread},   {"ts", &event.start},
               {"dur", &event.duration}, {"id", &event.id}},
      arguments_(std::move(arguments)),
      templates_(Places()) {}

std::vector<std::string_view*> TraceEventReader::Places() const {
  std::vector<std::string_view*> places;
  places.reserve(members_.size() + arguments_.size());
  for (const Field& field : members_) places.push_back(field.value);
  for (const Field& field : arguments_) places.push_back(field.value);
  return places;
}

void TraceEventReader::Parse(Cursor& json) {
  constexpr size_t kMaxValues = 256;
  for (const Field& field : members_) *field.value = {};
  for (const Field& field : arguments_) *field.value = {};
  values_.clear();
  const auto read = [&](const std::vector<Field>& fields, std::string_view key, bool is_constant) {
    const auto field = std::ranges::find(fields, key, &Field::key);
    const Templates::Value value = {json.Loose(), field == fields.end() ? nullptr : field->value,
                                    is_constant};
    if (value.field != nullptr) *value.field = value.text;
    if (values_.size() < kMaxValues) values_.push_back(value);
  };
  const std::string_view text = json.rest();
  json.ForEachLooseMember([&](std::string_view key) {
    if (key != "args" || json.Peek() != '{')
      return read(members_, key, key == "ph" || key == "cat");
    json.ForEachLooseMember([&](std::string_view name) { read(arguments_, name, false); });
  });
  if (json.ok() && !json.met_damage() && text.starts_with('{') && values_.size() < kMaxValues)
    templates_.Learn(text.substr(0, text.size() - json.rest().size()), values_);
}

}  // namespace opblame::parser::json
