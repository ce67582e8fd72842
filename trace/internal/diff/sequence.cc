#include "trace/internal/diff/sequence.h"

#include <algorithm>

namespace opblame::trace::internal {
namespace {

// A token outweighs its context, or a split in the first layer and a merge in the last would be
// explained by shifting all the layers between them.
constexpr int kTokenScore = 4;
constexpr int kContextScore = 2;
constexpr int kNeighbourScore = 1;

bool AreAlike(const Item& a, const Item& b) { return a.token == b.token && a.context == b.context; }

}  // namespace

SequenceAligner::SequenceAligner(size_t item_count)
    : window_(std::clamp<size_t>((size_t{1} << 25) / (item_count + 1), 96, 2048)) {}

void SequenceAligner::Score(std::span<const Item> a, std::span<const Item> b) {
  const size_t width = b.size() + 1;
  cells_.assign((a.size() + 1) * width, {});
  for (size_t i = a.size(); i-- > 0;) {
    Cell* row = &cells_[i * width];
    const Cell* below = row + width;
    for (size_t j = b.size(); j-- > 0;) {
      if (a[i].token == b[j].token) {
        const Cell next = below[j + 1];
        row[j].matched =
            kTokenScore + (a[i].context == b[j].context ? kContextScore : 0) +
            std::max<int>(next.best, next.matched > 0 ? next.matched + kNeighbourScore : 0);
      }
      row[j].best = std::max({row[j].matched, below[j].best, row[j + 1].best});
    }
  }
}

void SequenceAligner::Align(std::span<const Item> a, std::span<const Item> b,
                            std::span<uint32_t> matches, uint32_t offset) {
  if (std::ranges::equal(a, b, {}, &Item::token, &Item::token)) {
    for (uint32_t& match : matches) match = offset++;
    return;
  }
  // The start goes first, since equal layers are more often added at the end.
  while (!a.empty() && !b.empty() && AreAlike(a.front(), b.front())) {
    matches.front() = offset++;
    a = a.subspan(1);
    b = b.subspan(1);
    matches = matches.subspan(1);
  }
  while (!a.empty() && !b.empty() && AreAlike(a.back(), b.back())) {
    a = a.first(a.size() - 1);
    b = b.first(b.size() - 1);
    matches[a.size()] = offset + b.size();
  }
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (AreAlike(a[i], b[j])) {
      matches[i++] = offset + j++;
      continue;
    }
    // Where little of one sequence remains, the window reaches further into the other.
    const size_t reach = window_ * window_ / std::min({window_, a.size() - i, b.size() - j});
    const size_t rows = std::min(reach, a.size() - i);
    const size_t columns = std::min(reach, b.size() - j);
    Score(a.subspan(i, rows), b.subspan(j, columns));
    // The far half of a window cannot see what follows it, and is done again.
    const size_t row_end = i + rows == a.size() ? rows : rows / 2;
    const size_t column_end = j + columns == b.size() ? columns : columns / 2;
    int bonus = 0;
    for (size_t row = 0, column = 0; row < row_end && column < column_end;) {
      const Cell* cell = &cells_[row * (columns + 1) + column];
      const int down = cell[columns + 1].best;
      const int right = cell[1].best;
      if (cell->matched > 0 && cell->matched + bonus >= cell->best) {
        matches[i++] = offset + j++;
        ++row, ++column;
        bonus = kNeighbourScore;
        continue;
      }
      bonus = 0;
      if (down > right || (down == right && a.size() - i > b.size() - j)) {
        ++i, ++row;
      } else {
        ++j, ++column;
      }
    }
  }
}

}  // namespace opblame::trace::internal
