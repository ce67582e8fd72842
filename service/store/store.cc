#include "service/store/store.h"

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "service/status_macros.h"
#include "service/store/engine.h"
#include "service/store/location.h"
#include "service/store/sql_store.h"

namespace opblame::store {
namespace {

std::filesystem::path DataFolder() {
  const char* data_home = std::getenv("XDG_DATA_HOME");
  if (data_home != nullptr && *data_home == '/') return data_home;
  const char* home = std::getenv("HOME");
  return std::filesystem::path(home != nullptr ? home : ".") / ".local/share";
}

absl::StatusOr<std::unique_ptr<Engine>> EngineAt(std::string_view location) {
  const Location kind = KindOf(location);
  if (kind == Location::kPostgres) return MakePostgresEngine(location);
  if (kind == Location::kOtherAddress) {
    return absl::InvalidArgumentError("--db takes an SQLite file, or a postgresql:// address");
  }
  const std::filesystem::path usual = DataFolder() / "opblame/runs.db";
  const std::filesystem::path path = location.empty() ? usual : location;
  return MakeSqliteEngine(path, path == usual);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(std::string_view location, uint64_t cache_bytes) {
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, EngineAt(location));
  return MakeSqlStore(std::move(engine), cache_bytes);
}

}  // namespace opblame::store
