#pragma once

#include <filesystem>
#include <memory>

#include "service/store/store.h"

namespace opblame::store {

std::unique_ptr<Store> MakeSqliteStore(std::filesystem::path path);

}  // namespace opblame::store
