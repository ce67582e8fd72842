#include "parser/io/problems.h"

#include <algorithm>

#include "parser/io/text.h"

namespace opblame::parser {

void Problems::Add(std::string_view kind, Place place, std::string_view message, uint64_t count) {
  if (count == 0) return;
  if (auto known = std::ranges::find(list_, kind, &Problem::kind); known != list_.end()) {
    known->count += count;
    return;
  }
  list_.push_back(
      {std::string(kind), count, ToValidUtf8(message), std::string(place.file), place.offset});
}

void Problems::Merge(const Problems& later) {
  for (const Problem& problem : later.list_) {
    Add(problem.kind, {problem.file, problem.offset}, problem.message, problem.count);
  }
}

}  // namespace opblame::parser
