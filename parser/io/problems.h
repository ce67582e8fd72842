// Damaged input is ordinary: readers keep what is good, and count the rest here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opblame::parser {

// Where in the input something is.
struct Place {
  std::string_view file;
  std::optional<uint64_t> offset;  // In bytes. Absent when the whole file or folder is meant.
};

// Every occurrence of one kind of problem.
struct Problem {
  std::string kind;  // A stable name that programs may match, such as "bad_record".
  uint64_t count = 0;
  // These describe the first occurrence.
  std::string message;
  std::string file;
  std::optional<uint64_t> offset;

  bool operator==(const Problem&) const = default;
};

// Counts problems by kind. Not thread-safe: give each thread its own, and merge them.
class Problems {
 public:
  // A `count` of zero adds nothing.
  void Add(std::string_view kind, Place place, std::string_view message, uint64_t count = 1);

  // Adds problems that count as having occurred after these.
  void Merge(const Problems& later);

  // In order of first occurrence.
  const std::vector<Problem>& list() const { return list_; }

 private:
  std::vector<Problem> list_;
};

}  // namespace opblame::parser
