// The store's tables, which docs/store.md describes.
//
// Entry N of a list takes a store from version N to N + 1. A released entry never changes.
#pragma once

#include <span>

namespace opblame::store {

std::span<const char* const> SqliteMigrations();
std::span<const char* const> PostgresMigrations();

}  // namespace opblame::store
