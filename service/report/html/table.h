// Bulk data, written by column: a browser parses long arrays of numbers far faster than rows.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "service/report/html/json.h"

namespace opblame::html {

// In a column of positions in another table.
inline constexpr int64_t kNoRow = -1;

// web/columns.js reads it.
class Table {
 public:
  Table(std::initializer_list<std::string_view> names) : names_(names), columns_(names.size()) {}

  // Takes a number for each column, and returns the row's position.
  int64_t Add(auto... cells) {
    size_t column = 0;
    (columns_[column++].push_back(static_cast<int64_t>(cells)), ...);
    return size() - 1;
  }

  int64_t size() const { return std::ssize(columns_.front()); }

  void Write(Json& json) const;

 private:
  std::vector<std::string_view> names_;
  std::vector<std::vector<int64_t>> columns_;
};

// Numbers each distinct text, in order of first use. The empty one is 0.
class Strings {
 public:
  Strings() { (*this)(""); }

  int64_t operator()(std::string_view text);

  void Write(Json& json) const { json.List(texts_); }

 private:
  std::deque<std::string> texts_;
  absl::flat_hash_map<std::string_view, int64_t> numbers_;
};

}  // namespace opblame::html
