// Why a change happened, where the input shows it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "opblame/v1/diff.pb.h"
#include "service/compare/comparison.h"

namespace opblame::api {

class CauseFinder {
 public:
  explicit CauseFinder(const compare::Comparison& comparison);

  std::optional<v1::ChangeCause> Find(const trace::Change& change) const;

 private:
  // A graph break of `side` that parts what one kernel of the other side holds.
  std::optional<trace::Node> BreakIn(int side, const trace::Change& change) const;
  // A new operator with a kernel of its own, written between the parts of a split.
  std::optional<v1::ChangeCause> NewOperatorIn(const trace::Change& change) const;

  trace::Node OperatorAt(int side, uint32_t op) const;

  const compare::Comparison& comparison_;
  std::array<std::vector<trace::Node>, 2> breaks_;
  // The names of added kernels, by the file and line of their new operators.
  std::map<std::pair<std::string_view, int32_t>, std::string_view> added_;
};

}  // namespace opblame::api
