#include "printer/literals.h"

#include <array>

#include <fmt/core.h>

#include "printer/text.h"

namespace opblame::printer {
namespace {

using Code = DataType::Code;

// In the order of `Code`.
constexpr auto kNames = std::to_array<std::string_view>(
    {"int", "uint", "float", "handle", "bfloat", "complex", "bool", "float8_e3m4", "float8_e4m3",
     "float8_e4m3b11fnuz", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz",
     "float8_e8m0fnu", "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"});
static_assert(kNames.size() == static_cast<size_t>(Code::kFloat4E2M1Fn) + 1);

std::string ScalarName(const DataType& type) {
  const auto code = static_cast<size_t>(type.code);
  if (type.code >= Code::kCustom) return fmt::format("custom[{}]{}", type.custom_name, type.bits);
  if (code >= kNames.size()) return fmt::format("unknown[{}]{}", code, type.bits);
  const bool name_implies_bits = type.code >= Code::kBool;
  if (name_implies_bits) return std::string(kNames[code]);
  return fmt::format("{}{}", kNames[code], type.bits);
}

std::string TypeName(const DataType& type) {
  const bool is_scalar = type.lanes == 1 && !type.scalable;
  if (type.bits == 0) return "";
  if (type.code == Code::kUInt && type.bits == 1 && is_scalar) return "bool";
  if (type.code == Code::kHandle) return "handle";
  if (is_scalar) return ScalarName(type);
  return fmt::format("{}x{}{}", ScalarName(type), type.scalable ? "vscalex" : "", type.lanes);
}

}  // namespace

Doc TypeLiteral(const DataType& type) { return Styled(Style::kType, TypeName(type)); }

Doc BoolLiteral(bool value) { return Styled(Style::kKeyword, value ? "True" : "False"); }

Doc StringLiteral(std::string_view text) { return Styled(Style::kString, Quote(text)); }

}  // namespace opblame::printer
