#include "parser/json/numbers.h"

#include <cmath>

#include "parser/io/text.h"

namespace opblame::parser::json {

int64_t internal::ScaledRoughly(std::string_view number, int digits) {
  const double value = ParseNumber<double>(number).value_or(NAN) * std::pow(10, digits);
  return std::abs(value) < 0x1p62 ? std::llround(value) : kNoNumber;
}

}  // namespace opblame::parser::json
