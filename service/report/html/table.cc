#include "service/report/html/table.h"

#include <algorithm>
#include <utility>

namespace opblame::html {
namespace {

// One number if all are equal. Small ones are mostly positions, whose differences are shorter.
void WriteColumn(const std::vector<int64_t>& cells, Json& json) {
  const auto [least, most] =
      cells.empty() ? std::ranges::minmax_result<int64_t>{0, 0} : std::ranges::minmax(cells);
  if (least < INT32_MIN || most > INT32_MAX) {
    json.List(cells);
  } else if (least == most) {
    json.Value(least);
  } else {
    json.Open('{').Key("differences").Open('[');
    int64_t last = 0;
    for (const int64_t cell : cells) json.Value(cell - std::exchange(last, cell));
    json.Close(']').Close('}');
  }
}

}  // namespace

void Table::Write(Json& json) const {
  json.Open('{').Field("count", size()).Key("columns").Open('{');
  for (size_t i = 0; i < names_.size(); ++i) WriteColumn(columns_[i], json.Key(names_[i]));
  json.Close('}').Close('}');
}

int64_t Strings::operator()(std::string_view text) {
  if (const auto found = numbers_.find(text); found != numbers_.end()) return found->second;
  const int64_t number = std::ssize(texts_);
  numbers_.emplace(texts_.emplace_back(text), number);
  return number;
}

}  // namespace opblame::html
