// Decodes a Python pickle as plain data. Nothing is imported or called: an instance of a class is
// only a record of its arguments and attributes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace opblame::parser::aoa {

struct Pickle {
  using Id = uint32_t;  // An index into `objects`. Objects may be shared, and form cycles.

  enum class Kind : uint8_t {
    kOpaque,   // None, a float, a class, a huge integer.
    kInteger,  // Or a bool.
    kText,     // A str or bytes.
    kList,     // Or a tuple or a set.
    kDict,     // Or an instance, whose attributes are its items.
  };

  struct Object {
    Kind kind = Kind::kOpaque;
    Id arguments = 0;  // The tuple that an instance was made with.
    Id state = 0;      // What was given to an instance's `__setstate__`.
    int64_t integer = 0;
    std::string_view text;
    std::vector<Id> items;  // Keys and values alternate in a dict.
  };

  // Reads protocols 2 to 5. The result points into `bytes`. Errors give the offset.
  static absl::StatusOr<Pickle> Decode(std::string_view bytes);

  // The value of a dict's key or an instance's attribute; None if there is no such thing.
  const Object& Get(const Object& object, std::string_view key) const;

  std::vector<Object> objects = {Object()};  // The first is None.
  Id root = 0;
};

// The number in the first eight bytes, or in as many as there are.
uint64_t LittleEndian(std::string_view bytes);

}  // namespace opblame::parser::aoa
