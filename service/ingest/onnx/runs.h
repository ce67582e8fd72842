// The runs of ONNX Runtime's kernels, as a rank's samples.
#pragma once

#include <span>

#include "parser/onnx/profile.h"
#include "service/ingest/builder.h"

namespace opblame::ingest::onnx {

// `nodes` are those of the profile's kernels.
trace::Rank RankOf(const parser::onnx::Profile& profile, std::span<const trace::NodeId> nodes,
                   Builder& builder);

// With a matmul's matrix, which the profile leaves out once it is packed.
int64_t WeightBytesOf(std::string_view op_type, const parser::onnx::Signature& call);

}  // namespace opblame::ingest::onnx
