// Small values as the API's messages.
#pragma once

#include "opblame/v1/chains.pb.h"
#include "opblame/v1/common.pb.h"
#include "opblame/v1/kernels.pb.h"
#include "parser/io/problems.h"
#include "service/run/run.h"
#include "trace/graph.h"

namespace opblame::api {

google::protobuf::RepeatedPtrField<v1::Problem> ToMessage(const parser::Problems& problems);
v1::Memory ToMessage(const Memory& memory);
v1::KernelRole ToMessage(trace::Role role);
v1::NodeKind ToMessage(trace::NodeKind kind);
v1::Evidence ToMessage(trace::Evidence evidence);
v1::SourceLine SourceOf(const trace::Node& node);

}  // namespace opblame::api
