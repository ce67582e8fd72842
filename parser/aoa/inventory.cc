#include "parser/aoa/inventory.h"

#include <algorithm>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace opblame::parser::aoa {
namespace {

// Paddle stores bfloat16 as uint16, which NumPy and safetensors have.
constexpr std::pair<std::string_view, std::string_view> kDtypeSpellings[] = {
    {"bf16", "bfloat16"},
    {"u16", "bfloat16"},
    {"uint16", "bfloat16"},
    {"f16", "float16"},
    {"fp16", "float16"},
    {"f32", "float32"},
    {"fp32", "float32"},
    {"f64", "float64"},
    {"fp64", "float64"},
    {"i8", "int8"},
    {"i16", "int16"},
    {"i32", "int32"},
    {"i64", "int64"},
    {"u8", "uint8"},
    {"u32", "uint32"},
    {"u64", "uint64"},
    {"c64", "complex64"},
    {"f8_e4m3", "float8_e4m3fn"},
    {"f8_e5m2", "float8_e5m2"},
    {"f8_e8m0", "float8_e8m0fnu"},
    {"f8_e4m3fnuz", "float8_e4m3fnuz"},
    {"f8_e5m2fnuz", "float8_e5m2fnuz"},
};

std::string Describe(const Tensor& tensor) {
  if (!tensor.shape) return "a bare name";
  return fmt::format("{}[{}]", tensor.dtype, fmt::join(*tensor.shape, ", "));
}

}  // namespace

absl::Status Inventory::Add(const Tensor& tensor) {
  const Shape shape = tensor.shape.value_or(Shape());
  if (tensor.name.empty()) return absl::InvalidArgumentError("a tensor has no name");
  if (shape.size() > kMaxRank) {
    return absl::InvalidArgumentError(
        fmt::format("`{}` has {} axes; the limit is {}", tensor.name, shape.size(), kMaxRank));
  }
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
    return absl::InvalidArgumentError(
        fmt::format("`{}` has a negative extent: {}", tensor.name, Describe(tensor)));
  }
  const Name dtype = InternDtype(tensor.dtype);
  if (const Name index = names_.Intern(tensor.name); index < size()) {
    const Tensor first = (*this)[index];
    const bool same_shape = std::ranges::equal(first.shape.value_or(Shape()), shape);
    if (same_shape && entries_[index].dtype == dtype) return absl::OkStatus();
    return absl::InvalidArgumentError(fmt::format("`{}` is listed as both {} and {}", tensor.name,
                                                  Describe(first), Describe(tensor)));
  }
  entries_.push_back({.first_extent = static_cast<uint32_t>(extents_.size()),
                      .rank = tensor.shape ? static_cast<uint32_t>(shape.size()) : kNone,
                      .dtype = dtype,
                      .shard_count = std::max(tensor.shard_count, 1U)});
  extents_.insert(extents_.end(), shape.begin(), shape.end());
  lacks_shapes_ |= !tensor.shape;
  return absl::OkStatus();
}

void Inventory::Reserve(size_t count) { names_.Reserve(size() + count); }

Tensor Inventory::operator[](uint32_t index) const {
  const Entry& entry = entries_[index];
  Tensor tensor{
      .name = names_[index], .dtype = dtypes_[entry.dtype], .shard_count = entry.shard_count};
  if (entry.rank != kNone) tensor.shape = Shape(extents_).subspan(entry.first_extent, entry.rank);
  return tensor;
}

Name Inventory::InternDtype(std::string_view spelling) {
  if (const Name known = dtypes_.Find(spelling); known != kNone) return known;
  std::string dtype(spelling.substr(spelling.rfind('.') + 1));
  absl::AsciiStrToLower(&dtype);
  for (const auto& [other, paddles] : kDtypeSpellings) {
    if (dtype == other) return dtypes_.Intern(paddles);
  }
  return dtypes_.Intern(dtype);
}

}  // namespace opblame::parser::aoa
