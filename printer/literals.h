// The literals of a tensor IR, spelled as TVM spells them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "printer/doc.h"

namespace opblame::printer {

// The type of a tensor's elements.
struct DataType {
  // DLPack's numbers, so that a DLDataTypeCode may be cast to this.
  enum class Code : uint8_t {
    kInt,
    kUInt,
    kFloat,
    kHandle,
    kBFloat,
    kComplex,
    kBool,
    kFloat8E3M4,
    kFloat8E4M3,
    kFloat8E4M3B11Fnuz,
    kFloat8E4M3Fn,
    kFloat8E4M3Fnuz,
    kFloat8E5M2,
    kFloat8E5M2Fnuz,
    kFloat8E8M0Fnu,
    kFloat6E2M3Fn,
    kFloat6E3M2Fn,
    kFloat4E2M1Fn,
    kCustom = 129,  // And every code above it.
  };

  Code code = Code::kFloat;
  int bits = 32;
  int lanes = 1;
  bool scalable = false;  // The lanes are a multiple of the hardware's vector length.
  std::string custom_name;
};

// "float32", "int8x4", "bool", "handle", "bfloat16", "float8_e5m2", "float32xvscalex4" or
// "custom[posit]16". It is empty for no bits, and like "unknown[77]8" for a code without a meaning.
Doc TypeLiteral(const DataType& type);

// "True" or "False".
Doc BoolLiteral(bool value);

// `text` in double quotes, escaped so that it reads back as the same bytes.
Doc StringLiteral(std::string_view text);

}  // namespace opblame::printer
