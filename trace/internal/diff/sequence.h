// Aligning two sequences in which items repeat, as the operators of repeated layers do.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace opblame::trace::internal {

struct Item {
  uint32_t token = 0;    // Only equal tokens match.
  uint32_t op = 0;       // The caller's.
  uint64_t context = 0;  // Among equal tokens, an equal context is preferred.
};

// Finds a common subsequence that keeps most tokens, contexts and neighbours. It is the best one
// within a window that slides along both sequences, so time is linear however much they differ.
class SequenceAligner {
 public:
  // The window is as large as so many items in all can afford.
  explicit SequenceAligner(size_t item_count);

  // Sets `matches[i]` to `offset` and the position in `b` of the match of `a[i]`, if it has one.
  void Align(std::span<const Item> a, std::span<const Item> b, std::span<uint32_t> matches,
             uint32_t offset);

 private:
  // The best score from some positions on, and the best that begins by matching them.
  struct Cell {
    uint16_t best = 0;
    uint16_t matched = 0;
  };

  void Score(std::span<const Item> a, std::span<const Item> b);

  const size_t window_;
  std::vector<Cell> cells_;
};

}  // namespace opblame::trace::internal
