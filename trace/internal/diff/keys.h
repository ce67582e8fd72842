// Match keys as numbers, and the looser forms in which they may match.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "trace/outline.h"

namespace opblame::trace::internal {

// "Conv" for "Conv_12", "copy" for "copy.3", and "Add" for "Add-op7". "fc1" stays.
std::string_view WithoutCounter(std::string_view key);

// "silu" for "mlp: y = silu(x) [silu]", for "mlp: silu", and for "silu" at the top level.
std::string_view TypeOf(std::string_view key);

// Byte order, except that "layer2" precedes "layer10".
bool NaturallyPrecedes(std::string_view a, std::string_view b);

// The distinct keys of two outlines, numbered from 0.
struct Keys {
  static Keys Of(const Outline& before, const Outline& after);

  // The same with the counters dropped from the names whose counters differ between the sides.
  // Nothing, unless some name has both lost a counter and gained another.
  std::optional<Keys> WithoutChangedCounters() const;

  uint32_t count() const { return texts.size(); }
  bool IsOnBothSides(uint32_t id) const { return sides[id] == 3; }

  std::array<std::vector<uint32_t>, 2> ids;  // For each operator of each side.
  std::vector<std::string_view> texts;
  std::vector<uint8_t> sides;  // A bit for each side that has the key.
};

}  // namespace opblame::trace::internal
