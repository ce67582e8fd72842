// The log and the trace name the same kernel differently.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace opblame::parser::inductor {

// 12 for "cpp_fused_mul_5:12".
std::optional<uint32_t> HandleOf(std::string_view key);

// What a kernel's key and its event have in common: "mm" for "extern_kernels.mm:2" and "aten::mm",
// and "cpp_fused_mul_5" for "cpp_fused_mul_5:12" and "graph_0_cpp_fused_mul_5".
std::string_view CommonName(std::string_view key_or_event);

// Each takes a common name.
inline bool IsCppKernel(std::string_view name) { return name.starts_with("cpp_"); }
inline bool IsTritonKernel(std::string_view name) { return name.starts_with("triton_"); }
inline bool IsGenerated(std::string_view name) { return IsCppKernel(name) || IsTritonKernel(name); }

}  // namespace opblame::parser::inductor
