// The store's tables, which docs/store.md describes.
#pragma once

#include <cstdint>
#include <span>

namespace opblame::store {

// The first script makes a store of `first_version`, and each other migrates it to the next
// version. A released script never changes.
struct Schema {
  int64_t first_version = 0;
  std::span<const char* const> scripts;

  int64_t version() const { return first_version + std::ssize(scripts) - 1; }

  // What a store of version `from` still needs. 0 is an empty database.
  std::span<const char* const> ScriptsAfter(int64_t from) const {
    return from == 0 ? scripts : scripts.subspan(from - first_version + 1);
  }
};

Schema SqliteSchema();
Schema PostgresSchema();

}  // namespace opblame::store
