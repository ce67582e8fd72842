// Why a change happened, where the input shows it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/comparison.h"

namespace opblame::trace {

struct Cause {
  std::string_view kind;  // "graph break", "removed graph break" or "new operator".
  std::string_view file;
  int32_t line = 0;
  std::string_view detail;   // The compiler's reason, or the name of the new operator's kernel.
  bool is_inferred = false;  // It only lies between the lines that parted.
};

class CauseFinder {
 public:
  explicit CauseFinder(const Comparison& comparison);

  std::optional<Cause> Find(const Change& change) const;

 private:
  // A graph break of `side` that parts what one kernel of the other side holds.
  std::optional<Node> BreakIn(int side, const Change& change) const;
  // A new operator with a kernel of its own, written between the parts of a split.
  std::optional<Cause> NewOperatorIn(const Change& change) const;

  Node OperatorAt(int side, uint32_t op) const;

  const Comparison& comparison_;
  std::array<std::vector<Node>, 2> breaks_;
  // The names of added kernels, by the file and line of their new operators.
  std::map<std::pair<std::string_view, int32_t>, std::string_view> added_;
};

}  // namespace opblame::trace
