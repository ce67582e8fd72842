// Telling which of many things are copies of each other, without comparing each pair.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "parser/io/file.h"

namespace opblame::parser {

// A hash of the first `max_bytes` of thing `index`, or of about so much of it.
using Digest = std::function<uint64_t(size_t index, uint64_t max_bytes)>;

// For each of `count` things, whether it equals an earlier one. Only things whose starts are equal
// are read whole.
std::vector<bool> FindCopies(size_t count, const Digest& digest);

// Of the decompressed bytes. It is the same in every process. A file that cannot be read differs
// from those of other names.
uint64_t DigestOf(const File& file, uint64_t max_bytes);

}  // namespace opblame::parser
