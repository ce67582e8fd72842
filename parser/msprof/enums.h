// The vendor's names for the numbers in its records. An unknown number is its own name.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "parser/msprof/events.h"

namespace opblame::parser::msprof {

enum class Enum : uint8_t {
  kLevel,
  kTaskType,  // The graph engine's.
  kSqeType,
  kSubtaskType,
  kDataType,
  kFormat,
  kCopyDirection,
  kCollectiveDataType,
  kLinkType,
  kTransportType,
  kRdmaType,
};

// The graph engine's task types that are treated apart.
inline constexpr uint32_t kAiCoreTask = 0;
inline constexpr uint32_t kAiCpuTask = 1;
inline constexpr uint32_t kVectorTask = 2;
inline constexpr uint32_t kWriteBackTask = 3;
inline constexpr uint32_t kMixedCubeTask = 4;
inline constexpr uint32_t kMixedVectorTask = 5;
inline constexpr uint32_t kFftsPlusTask = 6;
inline constexpr uint32_t kCommunicationTask = 9;
inline constexpr uint32_t kInvalidTask = 11;

struct EnumValue {
  uint32_t number;
  std::string name;
};

std::span<const EnumValue> ValuesOf(Enum kind);
std::string NameOf(Enum kind, uint32_t number);

// The inputs or the outputs among some tensors, with ';' between them.
struct TensorText {
  std::string shapes;  // "1,2048;64"
  std::string data_types;
  std::string formats;
};

// Nothing if there are none.
std::optional<TensorText> DescribeTensors(std::span<const Tensor> tensors, bool outputs);

}  // namespace opblame::parser::msprof
