#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace opblame::parser::msprof {

static_assert(std::endian::native == std::endian::little, "records are read in host byte order");

// A key into the hash dictionary. 0 means none.
enum class Hash : uint64_t {};

// The bytes of one record. Many of its fields are unaligned.
class Bytes {
 public:
  explicit Bytes(const char* data) : data_(data) {}

  template <typename Field>
  Field At(size_t offset) const {
    Field field;
    std::memcpy(&field, data_ + offset, sizeof(field));
    return field;
  }

  uint8_t U8(size_t offset) const { return At<uint8_t>(offset); }
  uint16_t U16(size_t offset) const { return At<uint16_t>(offset); }
  uint32_t U32(size_t offset) const { return At<uint32_t>(offset); }
  uint64_t U64(size_t offset) const { return At<uint64_t>(offset); }
  const char* data() const { return data_; }

 private:
  const char* data_;
};

}  // namespace opblame::parser::msprof
