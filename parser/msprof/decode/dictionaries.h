// Records hold no text: they name things by hash, and types by number.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "parser/io/problems.h"
#include "parser/msprof/decode/bytes.h"
#include "parser/msprof/layout.h"
#include "parser/msprof/names.h"

namespace opblame::parser::msprof {

inline constexpr std::string_view kHashFamily = "hash_dic";
inline constexpr std::string_view kTypeFamily = "type_info_dic";

// Calls `visit(key, text, place)` for each `key:text` line of a dictionary. The text may hold
// colons, and a line may begin in one slice and end in the next.
absl::Status ForEachEntry(
    const Folder& host, std::string_view family, Problems& problems,
    const std::function<void(std::string_view, std::string_view, Place)>& visit);

class Dictionaries {
 public:
  // Texts are kept in `names`.
  Dictionaries(Names& names, Problems& problems) : names_(names), problems_(problems) {}

  absl::Status Load(const Folder& host);

  // An unknown hash is a problem, and gives its decimal number.
  NameId Resolve(Hash hash) {
    const auto found = hashes_.find(hash);
    return found != hashes_.end() ? found->second : AddUnknown(hash);
  }

  // Starts fetching an entry that is about to be resolved. A large dictionary is in no cache.
  void Prefetch(Hash hash) const { hashes_.prefetch(hash); }

  // Resolve() for a field that need not be a hash, so that an unknown one is no problem.
  NameId ResolveIfKnown(Hash hash) const {
    const auto found = hashes_.find(hash);
    return found != hashes_.end() ? found->second : 0;
  }

  // A type that the dictionary lacks gives its usual name, or else its number.
  NameId TypeName(uint16_t level, uint32_t type) {
    const auto found = types_.find(KeyOf(level, type));
    return found != types_.end() ? found->second : AddUnknownType(level, type);
  }

 private:
  static uint64_t KeyOf(uint16_t level, uint32_t type) { return uint64_t{level} << 32 | type; }

  NameId AddUnknownType(uint16_t level, uint32_t type);
  NameId AddUnknown(Hash hash);
  void AddHash(std::string_view key, std::string_view text, Place place);
  void AddType(std::string_view key, std::string_view text, Place place);

  Names& names_;
  Problems& problems_;
  std::string_view folder_name_;
  absl::flat_hash_map<Hash, NameId> hashes_ = {{Hash{0}, 0}};
  absl::flat_hash_map<uint64_t, NameId> types_;
};

}  // namespace opblame::parser::msprof
