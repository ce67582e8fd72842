#include "service/store/libpq.h"

#include <dlfcn.h>

#include <fmt/core.h>

namespace opblame::store::postgres {
namespace {

absl::Status NotLoaded() {
  return absl::FailedPreconditionError(fmt::format(
      "PostgreSQL needs its client library; install the package libpq5 ({})", dlerror()));
}

absl::StatusOr<Libpq> LoadNow() {
  void* library = dlopen("libpq.so.5", RTLD_NOW);
  if (library == nullptr) return NotLoaded();
  Libpq pq;
#define OPBLAME_FIND(name)                                                   \
  pq.name = reinterpret_cast<decltype(pq.name)>(dlsym(library, "PQ" #name)); \
  if (pq.name == nullptr) return NotLoaded();
  OPBLAME_LIBPQ_FUNCTIONS(OPBLAME_FIND)
#undef OPBLAME_FIND
  return pq;
}

}  // namespace

absl::StatusOr<const Libpq*> Libpq::Load() {
  static const absl::StatusOr<Libpq> loaded = LoadNow();
  if (!loaded.ok()) return loaded.status();
  return &*loaded;
}

}  // namespace opblame::store::postgres
