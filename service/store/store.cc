#include "service/store/store.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "service/status_macros.h"
#include "service/store/engine.h"
#include "service/store/sql_store.h"

namespace opblame::store {
namespace {

std::filesystem::path DataFolder() {
  const char* data_home = std::getenv("XDG_DATA_HOME");
  if (data_home != nullptr && *data_home == '/') return data_home;
  const char* home = std::getenv("HOME");
  return std::filesystem::path(home != nullptr ? home : ".") / ".local/share";
}

// Also in libpq's other form, "host=db password=...", which must not become a file's name.
bool IsForPostgres(std::string_view location) {
  constexpr std::array kStarts = {"postgresql://", "postgres://", "dbname=",  "host=", "hostaddr=",
                                  "password=",     "port=",       "service=", "user="};
  const std::string words = fmt::format(" {}", location);
  return std::ranges::any_of(kStarts, [&](std::string_view start) {
    return words.find(fmt::format(" {}", start)) != std::string::npos;
  });
}

absl::StatusOr<std::unique_ptr<Engine>> EngineAt(std::string_view location) {
  if (IsForPostgres(location)) return MakePostgresEngine(location);
  if (location.find("://") != std::string_view::npos) {
    // The location is not quoted, since it may hold a password.
    return absl::InvalidArgumentError("--db takes an SQLite file, or a postgresql:// address");
  }
  return MakeSqliteEngine(location.empty() ? DataFolder() / "opblame/runs.db" : location);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(std::string_view location, uint64_t cache_bytes) {
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, EngineAt(location));
  return MakeSqlStore(std::move(engine), cache_bytes);
}

}  // namespace opblame::store
