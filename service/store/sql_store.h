#pragma once

#include <cstdint>
#include <memory>

#include "service/store/engine.h"
#include "service/store/store.h"

namespace opblame::store {

// The store, on either kind of database.
std::unique_ptr<Store> MakeSqlStore(std::unique_ptr<Engine> engine, uint64_t cache_bytes);

}  // namespace opblame::store
